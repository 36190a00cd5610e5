"""A contract for import-linter, whose own wildcards cannot match the start of a module's name."""

from importlinter import Contract, ContractCheck, output


class TestModulesStandAlone(Contract):
    """No module imports a `test_*.py`. What tests share belongs in a conftest or a helper module."""

    def check(self, graph, verbose):
        imports = [
            f"{importer} -> {module}"
            for module in graph.modules
            if module.startswith("tests.") and module.rpartition(".")[2].startswith("test_")
            for importer in graph.find_modules_that_directly_import(module)
        ]
        return ContractCheck(kept=not imports, metadata={"imports": imports})

    def render_broken_contract(self, check):
        for line in sorted(check.metadata["imports"]):
            output.print_error(line)
