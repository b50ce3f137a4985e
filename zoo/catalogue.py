"""The models of the zoo, and what `parity` must say about each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / ".zoo" / "models"


@dataclass(frozen=True)
class Model:
    name: str
    file: str
    """Within `FOLDER`. Its first part is what one builder makes: a file, or an export's folder."""
    fault: str | None = None
    """The cause for which it must fail. Without one, it must pass."""

    @property
    def path(self) -> Path:
        return FOLDER / self.file

    @property
    def product(self) -> str:
        return Path(self.file).parts[0]


MODELS = (
    Model("minilm", "minilm.onnx"),
    Model("minilm-float16", "minilm-float16.onnx"),
    Model("minilm-int8", "minilm-int8.onnx"),
    Model("distilgpt2", "distilgpt2/model.onnx"),
    Model("whisper-encoder", "whisper-tiny/encoder_model.onnx"),
    Model("whisper-decoder", "whisper-tiny/decoder_model_merged.onnx"),
    Model("dinov2", "dinov2-small/model.onnx"),
    Model("silero-vad", "silero-vad.onnx"),
    Model("xgboost", "xgboost.onnx"),
    Model("lightgbm", "lightgbm.onnx"),
    Model("catboost", "catboost.onnx"),
    Model("svc", "svc.onnx"),
    Model("tfidf", "tfidf.onnx", fault="binding"),  # one emoji stops its tokenizer in Java
)


def chosen(names: Sequence[str]) -> list[Model]:
    """The models with these names, or all of them for none."""
    known = [model.name for model in MODELS]
    if unknown := set(names) - set(known):
        raise SystemExit(f"The zoo has no {', '.join(sorted(unknown))}. It has {', '.join(known)}.")
    return [model for model in MODELS if model.name in (names or known)]
