from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "intake"

    def ready(self) -> None:
        from engine.files.drops import folders
        from engine.runs.kinds import register
        from intake.services import retention
        from intake.services.fixing import resolutions  # noqa: F401 - It listens for a signal.
        from intake.services.loading.kind import LOAD

        register(LOAD)
        folders.register("enrollment", "Enrollment files", "intake.services.dropping.HANDLER")
        retention.register()
