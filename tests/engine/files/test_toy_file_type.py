from pathlib import Path

TOY = Path(__file__).parent / "toy"


def test_a_file_type_of_under_100_lines_works_in_the_command_the_admin_a_drop_folder_and_retention(newcomer):
    """It takes a process of its own, since Django cannot forget the toy's model and pages afterwards."""
    assert len((TOY / "models.py").read_text().splitlines()) < 100
    settings = "--ds=tests.engine.files.toy.settings"
    done = newcomer.run(settings, "--nomigrations", "-n0", "-pno:cacheprovider", TOY / "checks.py", module="pytest")
    assert "4 passed" in done.stdout, done.stdout + done.stderr
