"""Keeps a compiled function in the cache folder. Numba takes a second to start, even for its own cache."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import llvmlite.binding as llvm  # type: ignore[import-untyped]

from plasticity.files import cache_folder

_ENTRY = "entry"
_engines: list[llvm.ExecutionEngine] = []
"""Each holds the memory of the code that it loaded."""


def load(module: str, sources: Sequence[Path]) -> int:
    """The address of the module's `FUNCTION`: a numba `cfunc`, made of `sources`, that needs no library."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        *processor, opt=3, jit=True
    )
    recipe = llvm.llvm_version_info, machine.triple, processor, [each.read_bytes() for each in sources]
    kept = cache_folder() / "machine-code" / sha256(repr(recipe).encode()).hexdigest()[:20]
    if not (code := _read(kept)):
        code = machine.emit_object(_compiled(module, machine))
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(sha256(code).digest() + code)
    _engines.append(engine := llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(_ENTRY))


def _read(kept: Path) -> bytes | None:
    """Nothing unless it is whole: another process may be writing it, or have died doing so."""
    with suppress(OSError):
        if (content := kept.read_bytes())[:32] == sha256(content[32:]).digest():
            return content[32:]
    return None


def _compiled(module: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    """Seeing the whole, LLVM drops the handling of exceptions, which would call into numba."""
    function = import_module(module).FUNCTION
    compiled = llvm.parse_assembly(function.inspect_llvm())
    for each in compiled.functions:
        if each.name == function.native_name:
            each.name = _ENTRY
        elif not each.is_declaration:
            each.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(compiled, passes)
    needed = [each.name for each in compiled.functions if each.is_declaration]
    if foreign := [name for name in needed if not name.startswith("llvm.")]:
        raise RuntimeError(f"{module} would need numba in order to run: it calls {', '.join(foreign)}")
    return compiled
