"""onnxruntime's options, as the calls on Java's options that mean the same.

An option that Java lacks keeps its Python name, and is listed as untranslated when it is read.
"""

from __future__ import annotations

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

_ATTRIBUTES = {
    "graph_optimization_level": "setOptimizationLevel",
    "execution_mode": "setExecutionMode",
    "intra_op_num_threads": "setIntraOpNumThreads",
    "inter_op_num_threads": "setInterOpNumThreads",
    "enable_mem_pattern": "setMemoryPatternOptimization",
    "enable_cpu_mem_arena": "setCPUArenaAllocator",
    "optimized_model_filepath": "setOptimizedModelFilePath",
    "logid": "setLoggerId",
    "log_severity_level": "setSessionLogLevel",
    "log_verbosity_level": "setSessionLogVerbosityLevel",
    "use_deterministic_compute": "setDeterministicCompute",
    "execution_order": "execution_order",
}
_CONSTANTS = {
    "ORT_DISABLE_ALL": "NO_OPT",
    "ORT_ENABLE_BASIC": "BASIC_OPT",
    "ORT_ENABLE_EXTENDED": "EXTENDED_OPT",
    "ORT_ENABLE_LAYOUT": "LAYOUT_OPT",
    "ORT_ENABLE_ALL": "ALL_OPT",
    "ORT_SEQUENTIAL": "SEQUENTIAL",
    "ORT_PARALLEL": "PARALLEL",
}
_PROVIDERS = {
    "CPU": "addCPU",
    "CUDA": "addCUDA",
    "CoreML": "addCoreML",
    "Dml": "addDirectML",
    "Dnnl": "addDnnl",
    "OpenVINO": "addOpenVINO",
    "QNN": "addQnn",
    "ROCM": "addROCM",
    "Tensorrt": "addTensorrt",
    "WebGpu": "addWebGPU",
    "Xnnpack": "addXnnpack",
}
METHODS = {
    "add_session_config_entry": "addConfigEntry",
    "add_free_dimension_override_by_name": "setSymbolicDimensionValue",
    "add_free_dimension_override_by_denotation": "add_free_dimension_override_by_denotation",
    "add_initializer": "addInitializer",
    "add_external_initializers": "addExternalInitializers",
    "add_external_initializers_from_files_in_memory": "external_initializers_from_files_in_memory",
    "register_custom_ops_library": "registerCustomOpLibrary",
    "add_run_config_entry": "addRunConfigEntry",
    "add_active_adapter": "addActiveLoraAdapter",
}
"""What these set cannot be read back, so each call is noted."""
_MAX_CALLS = 10_000


class Call(NamedTuple):
    method: str
    arguments: list[Any]


_noted: WeakKeyDictionary[Any, list[Call]] = WeakKeyDictionary()


def note(options: Any, method: str, arguments: list[Any]) -> None:
    if method == "add_external_initializers":
        names, values = arguments
        arguments = [{name: values[index] for index, name in enumerate(names)}]
    elif method == "add_external_initializers_from_files_in_memory":
        arguments = arguments[:1]  # the names, without the files' content
    calls = _noted.setdefault(options, [])
    if len(calls) < _MAX_CALLS:
        calls.append(Call(METHODS[method], arguments))


def noted_calls(options: Any) -> list[Call]:
    return [] if options is None else list(_noted.get(options, ()))


def session_calls(options: Any, disabled_optimizers: Any) -> list[Call]:
    calls = noted_calls(options)
    if options is not None:
        defaults = type(options)()
        for attribute, method in _ATTRIBUTES.items():
            value = getattr(options, attribute, None)
            if value != getattr(defaults, attribute, None):
                name = getattr(value, "name", "")
                calls.append(Call(method, [_CONSTANTS.get(name, name or value)]))
        if options.enable_profiling:
            calls.append(Call("enableProfiling", [options.profile_file_prefix]))
    if disabled_optimizers:
        calls.append(Call("disabled_optimizers", sorted(disabled_optimizers)))
    return calls


def provider_calls(session: Any) -> list[Call]:
    """Of the providers that really started. Azure's runs no ordinary operator."""
    settings = session.get_provider_options()
    calls: list[Call] = []
    for provider in session.get_providers():
        short_name = provider.replace("ExecutionProvider", "")
        if short_name != "Azure" and (calls or short_name != "CPU"):
            given = [settings[provider]] if settings.get(provider) else []
            calls.append(Call(_PROVIDERS.get(short_name, provider), given))
    return calls
