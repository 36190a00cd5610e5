from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "intake"

    def ready(self) -> None:
        from engine.files import registry
        from engine.runs.kinds import register
        from intake.services.fixing import resolutions  # noqa: F401 - It listens for a signal.
        from intake.services.loading.kind import LOAD

        register(LOAD)
        registry.register("enrollment", "intake.services.file_type.ENROLLMENT_FILES")
