"""The names that keys' fields have as labels, in Prometheus and in Alertmanager."""

import re
import zlib
from collections import Counter
from collections.abc import Collection


def label_names(fields: Collection[str], in_snake_case: bool = False) -> dict[str, str]:
    """Fields that would share a name do not.

    >>> list(label_names(["k8s.pod", "é", "userId"]).values())
    ['key_k8s_pod', 'key_u00e9', 'key_userId']
    >>> label_names(["userId"], in_snake_case=True)
    {'userId': 'key_user_id'}
    """
    spelt = {field: "".join(map(_in_a_label_name, field)) for field in fields}
    if in_snake_case:
        spelt = {f: re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower() for f, name in spelt.items()}
    uses = Counter(spelt.values())
    return {
        field: f"key_{name}"
        if name == field or uses[name] == 1
        else f"key_{name}_{zlib.crc32(field.encode()):08x}"
        for field, name in spelt.items()
    }


def _in_a_label_name(character: str) -> str:
    if not character.isascii():
        return f"u{ord(character):04x}"
    return character if character.isalnum() else "_"
