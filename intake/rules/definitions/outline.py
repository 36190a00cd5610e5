"""The entities and fields of a valid record schema as elements, and what each says in plain words."""

from collections.abc import Iterator

from formats.xml.language import YES, Element, own_text
from formats.xml.parsing import parse
from intake.rules.definitions.constraint_reader import split_aliases

ROOT = "Member"
_LIMITS = (("MIN", "at least"), ("MAX", "at most"))


def outline(entity: Element, path: str = ROOT) -> dict[str, Element]:
    """All that a schema or entity holds, by path, in the schema's order."""
    return dict(_walk(entity, path))


def paths_of(xml: str) -> set[str]:
    return set(outline(parse(xml)))


def _walk(entity: Element, path: str) -> Iterator[tuple[str, Element]]:
    for field in entity.iterfind("Fields/Field"):
        yield f"{path}/Fields/{part(field, 'Name')}", field
    for child in entity.iterfind("Entity"):
        inner = f"{path}/{child.get('NAME', '').strip()}"
        yield inner, child
        yield from _walk(child, inner)


def holder_of(path: str, element: Element) -> str:
    """The path of the entity that holds a field or entity. At the top, that is Member."""
    return path.rsplit("/", 2 if element.tag == "Field" else 1)[0]


def part(field: Element, tag: str) -> str:
    element = field.find(tag)
    return "" if element is None else own_text(element)


def constraints_of(field: Element) -> list[Element]:
    return field.findall("Constraints/Constraint")


def kind_of(constraint: Element) -> str:
    """A constraint's TYPE, in lower case."""
    return constraint.get("TYPE", "").strip().casefold()


def warns(constraint: Element) -> bool:
    return constraint.get("SEVERITY", "").strip().casefold() == "warning"


def aspects(element: Element) -> dict[str, str]:
    """What a field or entity says of itself, whatever its layout and comments."""
    if element.tag == "Entity":
        return {name: " ".join(value.split()) for name, value in element.items() if name != "NAME"}
    said = {str(child.tag): own_text(child) for child in element.iterfind("*") if child.tag != "Constraints"}
    said["DataType"] = said["DataType"].title()
    for constraint in sorted(constraints_of(element), key=describe):
        name = _name(constraint)
        said[name] = "; ".join(filter(None, [said.get(name), _terms(constraint) or "yes"]))
    return said


def describe(constraint: Element) -> str:
    """For example "Range: at most 1000000 (warning)"."""
    return ": ".join(filter(None, [_name(constraint), _terms(constraint)]))


def _name(constraint: Element) -> str:
    return "Valid values" if kind_of(constraint) == "validvalues" else kind_of(constraint).title()


def _terms(constraint: Element) -> str:
    values = [
        f"{own_text(value)} ({', '.join(aliases)})" if aliases else own_text(value)
        for value in constraint.iterfind("Value")
        for aliases in [split_aliases(value.get("ALIASES", ""))]
    ]
    limits = [f"{words} {constraint.get(name)}" for name, words in _LIMITS if name in constraint.attrib]
    padded = "padded with zeros" if constraint.get("PAD", "").strip().title() in YES else ""
    text = own_text(constraint)
    if kind_of(constraint) == "digits":
        text = " or ".join(text.replace(",", " ").split())
    terms = ", ".join(filter(None, [text, *values, *limits, padded]))
    return f"{terms} (warning)".strip() if warns(constraint) else terms
