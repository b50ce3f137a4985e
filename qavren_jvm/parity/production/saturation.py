"""int8 products that saturate on some processors: measured where this is one of them."""

from dataclasses import replace

import numpy as np

from qavren_jvm._model import ModelProto, ModelSource, Signature, schema
from qavren_jvm._options import OptLevel, SessionOptions
from qavren_jvm._report import WARNING, Cause, Failure, Finding, Statement, production
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.generation import Generator, Recipe
from qavren_jvm.parity.production.int8_weights import saturating_weights
from qavren_jvm.parity.production.trials import first_run, movement, outputs_of
from qavren_jvm.parity.sides import Runner, Side

_EXACT_PRODUCTS = "session.x64quantprecision"
_PROBE_SIZE = 16


def saturation_findings(
    runner: Runner, sides: list[Side], signature: Signature, model: ModelProto, source: ModelSource
) -> list[Finding]:
    """The sides differ only in their jar, and each loads the model."""
    side = sides[-1]
    # Both the fusions and the option's conversion are among the extended optimisations.
    is_extended = side.options.opt_level not in (OptLevel.NO_OPT, OptLevel.BASIC_OPT)
    weights = saturating_weights(model, source, fused=is_extended)
    if is_extended and side.options.config_entries.get(_EXACT_PRODUCTS) == "1":
        weights = [each for each in weights if not each.can_be_converted]
    if not weights:
        return []
    kind = production.Saturates
    if is_extended and all(each.can_be_converted for each in weights):
        # With the option, 1.29.0 aborts on a product that has no zero point.
        fails = any(isinstance(runner.load([_exact(each)])[0], Failure) for each in sides)
        kind = production.SaturatesAndOptionFails if fails else production.SaturatesWithoutOption
    evidence: Statement
    try:
        if not _saturates_here(runner, side):
            evidence = production.ProcessorHidesIt()
        elif kind is production.SaturatesWithoutOption:
            evidence = _measured(runner, side, signature, model)
        else:
            evidence = production.NotTried("A run with exact products", "no option gives one.")
    except (InputError, UnsupportedError) as problem:
        evidence = production.NotTried("A run with exact products", problem.message)
    return [Finding(WARNING, Cause.HOST, kind([each.name for each in weights], evidence))]


def _exact(side: Side) -> Side:
    option = SessionOptions(config_entries={_EXACT_PRODUCTS: "1"})
    return replace(side, options=option.laid_over(side.options))


def _measured(runner: Runner, side: Side, signature: Signature, model: ModelProto) -> Statement:
    generator = Generator(signature, Clues(model), Recipe())
    choice, before = first_run(runner, side, generator, may_search=True)
    after = outputs_of(runner, _exact(side), generator.case(0, choice).feed)
    moves = (movement(name, before[name], after[name]) for name in before if name in after)
    moved = next(filter(None, moves), None)
    return production.SaturationSeen(moved) if moved else production.NoSaturationSeen()


def _saturates_here(runner: Runner, side: Side) -> bool:
    """Multiplies the largest values that there are, and checks the sum."""
    shape = (_PROBE_SIZE, _PROBE_SIZE)
    feed = {"a": np.full(shape, 255, np.uint8), "b": np.full(shape, 127, np.int8)}
    probe = replace(side, model=_product_model(), options=SessionOptions())
    return bool(np.any(outputs_of(runner, probe, feed)["y"] != 255 * 127 * _PROBE_SIZE))


def _product_model() -> bytes:
    model, types = schema().ModelProto(ir_version=8), schema().TensorProto
    model.opset_import.add(version=17)
    graph = model.graph
    graph.node.add(op_type="MatMulInteger", input=["a", "b"], output=["y"])
    graph.input.add(name="a").type.tensor_type.elem_type = types.UINT8
    graph.input.add(name="b").type.tensor_type.elem_type = types.INT8
    graph.output.add(name="y").type.tensor_type.elem_type = types.INT32
    return bytes(model.SerializeToString())
