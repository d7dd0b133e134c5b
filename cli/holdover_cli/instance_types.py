"""What can be known of an instance type offline.

The table has each family of EC2's API model, with its sizes. That model is too slow to load here.
Run this module to write the table again from the installed botocore.
"""

import re
from functools import cache
from pathlib import Path

TABLE = Path(__file__).with_suffix(".txt")
# Graviton has a `g` after the generation. The others are its first, Apple's and NVIDIA's.
_ARM = re.compile(r"[a-z]+\d+g|a1\b|mac2|mac-m|\w+-gb\d")


@cache
def families() -> dict[str, list[str]]:
    """The sizes of each. AWS may have added some since."""
    return {family: sizes for family, *sizes in map(str.split, TABLE.read_text().splitlines())}


def is_arm(family_or_type: str) -> bool:
    return bool(_ARM.match(family_or_type))


def table_from_botocore() -> str:
    import botocore.session

    shape = botocore.session.get_session().get_service_model("ec2").shape_for("InstanceType")
    sizes: dict[str, list[str]] = {}
    for name in sorted(shape.metadata["enum"]):
        family, _, size = name.partition(".")
        sizes.setdefault(family, []).append(size)
    return "".join(f"{family} {' '.join(sizes[family])}\n" for family in sorted(sizes))


if __name__ == "__main__":
    TABLE.write_text(table_from_botocore())
