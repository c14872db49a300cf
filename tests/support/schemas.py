"""JSON Schemas, many in the forms that Pydantic and Zod emit, each with a request that it could answer."""

from typing import Any

Json = dict[str, Any]

STRING, INTEGER, NUMBER, BOOLEAN, NULL = ({"type": name} for name in ("string", "integer", "number", "boolean", "null"))


def record(*optional: str, **properties: Any) -> Json:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required}


def closed(*optional: str, **properties: Any) -> Json:
    return record(*optional, **properties) | {"additionalProperties": False}


def array(items: Any, least: int | None = None, most: int | None = None) -> Json:
    bounds = {key: value for key, value in (("minItems", least), ("maxItems", most)) if value is not None}
    return {"type": "array", "items": items} | bounds


def formatted(name: str) -> Json:
    return STRING | {"format": name}


def matching(pattern: str) -> Json:
    return STRING | {"pattern": pattern}


def ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


ADDRESS = record(street=STRING, city=STRING, zip=matching(r"^\d{5}$"))
PETS = {
    "Cat": record(kind={"const": "cat", "type": "string"}, lives=INTEGER | {"minimum": 1, "maximum": 9}),
    "Dog": record(kind={"const": "dog", "type": "string"}, barks=BOOLEAN),
}
PET = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
ZOD_EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
SAFE_INTEGER = INTEGER | {"minimum": -(2**53 - 1), "maximum": 2**53 - 1}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}

SCHEMAS: dict[str, Json] = {
    "Is the sea salty?": BOOLEAN,
    "How many legs has a spider?": INTEGER,
    "Give the value of pi.": NUMBER,
    "Name a fruit.": STRING,
    "Pick a colour.": {"enum": ["red", "green", "blue", "rosé", "紫"]},
    "Pick a value.": {"enum": [1, 2.5, None, True, "one", [1, 2], {"a": "b"}]},
    "Confirm the version.": record(version={"const": 2}, ok={"const": True}),
    "Invent a person.": record(name=STRING, age=INTEGER | {"minimum": 0, "maximum": 120}),
    "Invent a user.": closed("nickname", "admin", id=INTEGER, nickname=STRING, admin=BOOLEAN),
    "Give any settings.": record("dark", "size", dark=BOOLEAN, size=INTEGER),
    "Rate the film Jaws.": record(
        title=STRING | {"description": "The film's title"},
        stars=INTEGER | {"minimum": 1, "maximum": 5, "description": "5 is best"},
    ),
    "How likely is rain?": record(chance=NUMBER | {"minimum": 0, "maximum": 1}),
    "Give a winter temperature.": record(celsius=NUMBER | {"exclusiveMinimum": -40.5, "exclusiveMaximum": -0.25}),
    "Where is Paris?": record(
        lat=NUMBER | {"minimum": -90, "maximum": 90}, lon=NUMBER | {"minimum": -180, "maximum": 180}
    ),
    "Order some eggs.": record(eggs=INTEGER | {"multipleOf": 12, "exclusiveMinimum": 0, "maximum": 600}),
    "Give a year of the last century.": INTEGER | {"minimum": 1901, "maximum": 2000},
    "Make up a password.": record(password=STRING | {"minLength": 8, "maxLength": 12}),
    "Give a country's code.": STRING | {"minLength": 2, "maxLength": 2},
    "Make up a phone number.": record(phone=matching(r"^\+\d{1,2} \d{3}-\d{4}$")),
    "Give a colour in hexadecimal.": record(colour=matching("^#[0-9a-fA-F]{6}$")),
    "Name a Python file.": record(file=matching(r"\.py$") | {"maxLength": 20}),
    "Make a slug for 'Hello World'.": record(slug=matching("^[a-z]+(-[a-z]+)*$") | {"minLength": 3, "maxLength": 30}),
    "When did the first people land on the Moon?": record(date=formatted("date")),
    "Plan a meeting.": record(start=formatted("date-time"), length=formatted("duration")),
    "Set an alarm.": record(at=formatted("time")),
    "Invent a contact.": record(name=STRING, email=formatted("email")),
    "Give a web address.": record(url=formatted("uri")),
    "Make an identifier.": record(id=formatted("uuid")),
    "Describe a server.": record(host=formatted("hostname"), v4=formatted("ipv4"), v6=formatted("ipv6")),
    "List three animals.": array(STRING, 3, 3),
    "List a few primes.": array(INTEGER | {"minimum": 2}, 1, 6),
    "Tag a post about bread.": record(tags=array(STRING)),
    "Choose toppings.": array(ref("Topping"), 1, 3)
    | {"uniqueItems": True, "$defs": {"Topping": STRING | {"enum": ["ham", "olive", "onion", "basil", "egg"]}}},
    "Give a hotel stars.": record(stars=NUMBER | {"multipleOf": 0.5, "minimum": 0.5, "maximum": 5}),
    "Give a small matrix.": array(array(INTEGER, 2, 2), 2, 2),
    "Give a name, an age and a truth.": array(False, 3) | {"prefixItems": [STRING, INTEGER, BOOLEAN]},
    "Give a point.": DRAFT_7 | array([NUMBER, NUMBER], 2, 2),
    "Write a short shopping list.": record(items=array(closed(name=STRING, count=INTEGER | {"minimum": 1}), 1, 3)),
    "Count the fruit: 2 apples, 3 pears.": {"type": "object", "additionalProperties": INTEGER},
    "Set a variable.": {
        "type": "object",
        "propertyNames": {"pattern": "^[A-Z_]{1,12}$"},
        "additionalProperties": STRING,
    },
    "Give a header.": closed() | {"patternProperties": {"^x-[a-z]{1,8}$": STRING}, "minProperties": 1},
    "Give a middle name, if any.": record(middle={"anyOf": [STRING, NULL], "default": None, "title": "Middle"}),
    "Give a size.": record(size={"type": ["integer", "string", "null"]}),
    "Report a result.": {
        "anyOf": [closed(ok={"const": True}, value=NUMBER), closed(ok={"const": False}, error=STRING)]
    },
    "Adopt a pet.": record(pet=PET) | {"$defs": PETS},
    "Invent a customer.": record(name=STRING, home=ref("Address")) | {"$defs": {"Address": ADDRESS}},
    "Invent an employee.": {"allOf": [record(name=STRING), record(salary=INTEGER | {"minimum": 1000})]},
    "Give a linked list of two numbers.": ref("Node")
    | {"$defs": {"Node": record(value=INTEGER, next={"anyOf": [ref("Node"), NULL]})}},
    "Give a tiny folder tree.": record("children", name=STRING, children=array({"$ref": "#"}, most=2)),
    "Write 1 + 2 as a tree.": ref("Term")
    | {"$defs": {"Term": {"anyOf": [INTEGER, record(op={"enum": ["+", "*"]}, left=ref("Term"), right=ref("Term"))]}}},
    "Sign someone up.": DRAFT_7 | closed(email=formatted("email") | {"pattern": ZOD_EMAIL}, age=SAFE_INTEGER),
    "Judge: 'I loved it'.": DRAFT_7
    | closed(mood={"$ref": "#/definitions/Mood"}, reason=STRING | {"maxLength": 60})
    | {"definitions": {"Mood": STRING | {"enum": ["positive", "negative", "neutral"]}}},
    "Fill in the form.": record(**{"prénom": STRING, 'a "b"/c': BOOLEAN, "": INTEGER}),
    "Give any small JSON value.": record(value={}),
}
