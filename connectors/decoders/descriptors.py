"""Protobuf descriptors, from a descriptor set, a `.proto` file or a registry's schema."""

import base64
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from streamcore import UsageError
from streamcore.toolkit import require

from .registry import Registered

_MAIN = "streamcore_value.proto"
# Confluent's registry knows these, so a schema imports them without a reference.
_BUILT_IN = {
    "confluent/meta.proto": """syntax = "proto3"; package confluent;
        import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }""",
    "confluent/type/decimal.proto": """syntax = "proto3"; package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }""",
}


def from_file(path: str) -> list[Any]:
    """Each file's descriptor, after those that it imports."""
    file = Path(path)
    try:
        data = file.read_bytes()
        return _loaded(_compiled(file.parent, file.name) if file.suffix == ".proto" else data)
    except OSError as error:
        raise UsageError(f"cannot read --descriptor {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"cannot use --descriptor {path}: {error}") from None


def from_registry(schema: Registered) -> list[Any]:
    serialized = require("google.protobuf.descriptor_pb2").FileDescriptorSet()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (_BUILT_IN | schema.references | {_MAIN: schema.text}).items():
            if not (file := Path(folder, name).resolve()).is_relative_to(Path(folder).resolve()):
                raise ValueError(f"it imports {name}")
            if re.fullmatch(r"[A-Za-z0-9+/]+=*", text):  # As the Python client registers it.
                serialized.file.add().ParseFromString(base64.b64decode(text))
                serialized.file[-1].name = name
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, "utf-8")
        Path(folder, ".given").write_bytes(serialized.SerializeToString())
        return _loaded(_compiled(Path(folder), _MAIN, f"--descriptor_set_in={folder}/.given"))


def _compiled(folder: Path, name: str, *more: str) -> bytes:
    # Google's common types, such as google/type/date.proto, are installed beside their modules.
    common = Path(require("google.type", "grpc_tools").__path__[0])
    with tempfile.NamedTemporaryFile() as out:
        paths = f"-I{folder}", f"-Igoogle/type={common}"
        command = [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            *paths,
            *more,
            "--include_imports",
            f"-o{out.name}",
            name,
        ]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise ValueError(done.stderr.strip().partition("\n")[0])
        return out.read()


def _loaded(data: bytes) -> list[Any]:
    pool = require("google.protobuf.descriptor_pool").DescriptorPool()
    try:
        files = require("google.protobuf.descriptor_pb2").FileDescriptorSet.FromString(data).file
        if not files:
            raise TypeError
        return [pool.AddSerializedFile(file.SerializeToString()) for file in files]
    except (TypeError, require("google.protobuf.message").DecodeError):
        raise ValueError(
            "give a .proto file, or the output of protoc --include_imports -o FILE"
        ) from None
