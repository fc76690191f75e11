"""Classify a column by the words in its name."""

import re
from functools import cache

_KEY_WORDS = "(id|no|nr|num|number|key|code|ref|name)"
_PERSON_WORDS = (
    "customer|cust|user|patient|subject|client|account|acct|member|employee|student|person|"
    "applicant|borrower|passenger|respondent|participant|subscriber|player|household|policy"
)
_SHARED_ENTITY_WORDS = (
    "store|shop|branch|outlet|site|city|town|county|district|region|state|province|country|"
    "market|location|neighbou?rhood|suburb|station|airport|warehouse|plant|department|dept|"
    "product|item|sku|brand|model|category|type|channel|campaign|school|hospital|team|"
    "zip|post|postal|fips"
)
_PERSON_PATTERN = re.compile(
    rf"({_PERSON_WORDS}) ?{_KEY_WORDS}?|.*\b({_PERSON_WORDS}) ?(id|number|key|name)"
)
_CONTACT_PATTERN = re.compile(
    r"\b(e ?mail|(tele|cell)?phone|mobile|ssn|iban|passport|(?<!state )address|user ?name|"
    r"(first|last|full|given|family|sur) ?name)( (number|no|address))?$"
)
_SHARED_ENTITY_PATTERN = re.compile(rf"(.* )?({_SHARED_ENTITY_WORDS}) ?{_KEY_WORDS}?")
_CODE_PATTERN = re.compile(
    rf"({_SHARED_ENTITY_WORDS}) ?{_KEY_WORDS}?|.* (code|zip|zipcode|postcode)"
)
_IDENTIFIER_PATTERN = re.compile(r"(.* )?(id|uuid|guid)|id .*")
_FREE_TEXT_PATTERN = re.compile(
    r"title|desc|comment|note|text|review|summary|message|product|item|name"
)
_BIRTH_DATE_PATTERN = re.compile(r"birth|born|\bdob\b|\bbday|geburt|naissance|nacimiento")
_LIFECYCLE_DATE_PATTERN = re.compile(
    r"sign ?(ed )?up|join|regist|hire|since|enrol|open|creat|start|first|last|expir|member|"
    r"subscri|activat|onboard|acqui|licen|matur|renew|release|manufact|built|founded"
)


@cache
def normalize_name(name: str) -> str:
    """Return `name` in lower case, with its words separated by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_person(name: str) -> bool:
    """Return whether `name` denotes a person or an account, such as `customer_id`."""
    return _PERSON_PATTERN.fullmatch(normalize_name(name)) is not None


def is_contact(name: str) -> bool:
    """Return whether `name` denotes personal contact details, such as `email`."""
    return _CONTACT_PATTERN.search(normalize_name(name)) is not None


def is_shared_entity(name: str) -> bool:
    """Return whether `name` denotes an entity that new rows share, such as `store_id`.

    Such entities are locations, products and categories.
    """
    return _SHARED_ENTITY_PATTERN.fullmatch(normalize_name(name)) is not None


def is_code(name: str) -> bool:
    """Return whether integers in this column are labels, as in `store` or `area_code`."""
    return _CODE_PATTERN.fullmatch(normalize_name(name)) is not None


def is_identifier(name: str) -> bool:
    return _IDENTIFIER_PATTERN.fullmatch(normalize_name(name)) is not None


def is_free_text(name: str) -> bool:
    """Return whether `name` suggests free text, such as `comment`."""
    return _FREE_TEXT_PATTERN.search(normalize_name(name)) is not None


def is_birth_date(name: str) -> bool:
    return _BIRTH_DATE_PATTERN.search(normalize_name(name)) is not None


def is_attribute_date(name: str) -> bool:
    """Return whether a date is an attribute, such as `signup_date`, not an observation time."""
    return is_birth_date(name) or _LIFECYCLE_DATE_PATTERN.search(normalize_name(name)) is not None
