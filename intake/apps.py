from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "intake"

    def ready(self) -> None:
        from engine import drops
        from engine.kinds import register
        from intake.services import resolutions  # noqa: F401 - It listens for a signal.
        from intake.services.loading.kind import LOAD

        register(LOAD)
        drops.register("enrollment", "Enrollment files", "intake.services.dropping.HANDLER")
