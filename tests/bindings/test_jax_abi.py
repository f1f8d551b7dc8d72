"""Holds bindings/python/native/xla_abi.h against the header that jaxlib ships."""

import os
import subprocess

import pytest
from support.layout import ROOT

ffi = pytest.importorskip("jax.ffi")
HEADER = ROOT / "bindings/python/native/xla_abi.h"

# Each of our structs, theirs, and their fields in pairs.
STRUCTS = {
    "Version Api_Version": "major major_version minor minor_version",
    "Metadata Metadata": "version api_version traits traits",
    "MetadataExtension Metadata_Extension": "base.type extension_base.type metadata metadata",
    "Buffer Buffer": "dtype dtype data data rank rank dims dims",
    "Buffers Args": "count size items args",
    "Buffers Rets": "count size items rets",
    "Text ByteSpan": "data ptr size len",
    "Array Array": "dtype dtype size size data data",
    "Attributes Attrs": "count size types types items attrs",
    "ErrorRequest Error_Create_Args": "message message code errc",
    "ErrorRelease Error_Destroy_Args": "error error",
    "Stream Stream_Get_Args": "context ctx answer stream",
    "Device DeviceOrdinal_Get_Args": "context ctx answer device_ordinal",
    "Allocation DeviceMemory_Allocate_Args": "context ctx bytes size alignment alignment data data",
    "Release DeviceMemory_Free_Args": "context ctx bytes size data data",
    "Api Api": "version api_version make_error XLA_FFI_Error_Create release_error XLA_FFI_Error_Destroy "
    "get_stream XLA_FFI_Stream_Get allocate XLA_FFI_DeviceMemory_Allocate release XLA_FFI_DeviceMemory_Free "
    "get_device XLA_FFI_DeviceOrdinal_Get",
    "Frame CallFrame": "head.extension extension_start api api context ctx stage stage arguments args results rets "
    "attributes attrs",
}
DTYPES = "Pred S8 S16 S32 S64 U8 U16 U32 U64 F16 F32 F64 C64 Bf16 C128 F8E5M2 F8E4M3FN F8E8M0FNU"
NUMBERS = {
    "Major": "API_MAJOR",
    "MetadataExtension": "Extension_Metadata",
    "ExecuteStage": "ExecutionStage_EXECUTE",
    "InvalidArgument": "Error_Code_INVALID_ARGUMENT",
    "Internal": "Error_Code_INTERNAL",
    "ArrayAttribute": "AttrType_ARRAY",
    "TextAttribute": "AttrType_STRING",
    **{name: f"DataType_{name.upper()}" for name in DTYPES.split()},
}


@pytest.mark.skipif(not HEADER.exists(), reason="needs the sources")
def test_offsets_and_numbers_are_xlas():
    lines = [f'#include "{HEADER}"', '#include "xla/ffi/api/c_api.h"', "using namespace crosswarp::python::xla;"]
    lines += ["using Stream = Question<void*>;", "using Device = Question<int32_t>;"]
    for names, fields in STRUCTS.items():
        ours, theirs = names.split()
        for our, their in zip(fields.split()[::2], fields.split()[1::2]):
            lines.append(f"static_assert(offsetof({ours}, {our}) == offsetof(XLA_FFI_{theirs}, {their}));")
            lines.append(f"static_assert(sizeof({ours}::{our}) == sizeof(XLA_FFI_{theirs}::{their}));")
    lines += [f"static_assert(int(k{ours}) == int(XLA_FFI_{theirs}));" for ours, theirs in NUMBERS.items()]
    command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", "-isystem", ffi.include_dir(), "-xc++", "-"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
