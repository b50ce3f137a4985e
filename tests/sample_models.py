"""Models of realistic shape, made in code, for the tests and the benchmarks."""

import numpy as np
import onnx
from onnx import numpy_helper

from support import edited, minilm, model

SENTENCES = [
    "The quick brown fox jumps over the lazy dog.",
    "Java and Python should give the same numbers.",
    "Straße, naïve café: 北京 is far from here.",
]
# Version 1.17 pools a window that lies wholly in the padding; later ones leave it out.
POOLING = model("""g(float[1, 1, 2, 2] x) => (float[1, 1, ?, ?] y) {
    before = Abs(x)
    pooled = MaxPool<kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1>(before)
    y = Neg(pooled)
}""")
TOKENS = model("""g(int64[b, s] input_ids, int64[b, s] attention_mask) => (float[b, s, 4] hidden)
    <float[4] w = {0.011, 0.023, 0.037, 0.051}, int64[1] last = {2}> {
    ids = Cast<to = 1>(input_ids)
    column = Unsqueeze(ids, last)
    angles = Mul(column, w)
    hidden = Cos(angles)
}""")


def with_weights(graph, **weights):
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    return edited(model(graph), lambda proto: proto.graph.initializer.extend(tensors))


def dense(width=16):
    weights = np.random.default_rng(0).standard_normal((width, width), np.float32)
    graph = f"g(float[n, {width}] x) => (float[n, {width}] y) {{ t = MatMul(x, w) y = Relu(t) }}"
    return with_weights(graph, w=weights)


def resnet_shaped(blocks=3, channels=16):
    random, weights = np.random.default_rng(0), {}

    def convolution(name, source, inputs, stride=1):
        scale = (2 / (9 * inputs)) ** 0.5
        weights[f"{name}_w"] = random.normal(0, scale, (channels, inputs, 3, 3)).astype("f")
        for part in "sbmv":
            weights[f"{name}_{part}"] = random.uniform(0.5, 1, channels).astype("f")
        return f"""
            {name}_c = Conv<pads = [1, 1, 1, 1], strides = [{stride}, {stride}]>({source}, {name}_w)
            {name} = BatchNormalization({name}_c, {name}_s, {name}_b, {name}_m, {name}_v)"""

    body = convolution("stem", "pixels", 3, stride=2)
    body += " x0 = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(stem)"
    for n in range(blocks):
        body += convolution(f"a{n}", f"x{n}", channels) + f" r{n} = Relu(a{n})"
        body += convolution(f"b{n}", f"r{n}", channels)
        body += f" s{n} = Add(b{n}, x{n}) x{n + 1} = Relu(s{n})"
    body += f" p = GlobalAveragePool(x{blocks}) f = Flatten(p) logits = MatMul(f, head)"
    weights["head"] = random.normal(0, 0.1, (channels, 10)).astype("f")
    header = "g(float[batch, 3, height, width] pixels) => (float[batch, 10] logits)"
    return with_weights(f"{header} {{ {body} }}", **weights)


def sklearn_pipeline():
    """Two string columns and a numeric one. Returns the model and its training data."""
    import pandas as pd
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "city": pd.Series(random.choice(["Oslo", "Zürich", "東京"], 60), dtype=object),
            "plan": pd.Series(random.choice(["free", "paid"], 60), dtype=object),
            "age": random.uniform(18, 80, 60).astype("f"),
        }
    )
    columns = make_column_transformer(
        (OneHotEncoder(), ["city", "plan"]), (StandardScaler(), ["age"])
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame, random.integers(3, size=60))
    return to_onnx(pipeline, frame[:1], target_opset=17).SerializeToString(), frame


def sklearn_classifier(zipmap=False):
    """Takes `X` of 4 columns, and gives `label` and `probabilities`."""
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression

    x = np.random.default_rng(0).standard_normal((200, 4), np.float32)
    fitted = LogisticRegression().fit(x, (x[:, 0] + x[:, 1] > 0).astype(int))
    return to_onnx(fitted, x[:1], target_opset=17, options={"zipmap": zipmap}).SerializeToString()


def emoji_sensitive_classifier():
    """The classifier, with a feature for a text column in which Java cannot match the emoji."""
    proto = onnx.load_from_string(sklearn_classifier())
    make = onnx.helper.make_node
    for node in proto.graph.node:
        node.input[:] = ["shifted" if name == "X" else name for name in node.input]
    shift = {"keys_strings": ["😀"], "values_floats": [50.0], "default_float": 0.0}
    proto.graph.node.insert(0, make("Add", ["X", "shift"], ["shifted"]))
    proto.graph.node.insert(
        0, make("LabelEncoder", ["mood"], ["shift"], domain="ai.onnx.ml", **shift)
    )
    proto.graph.input.append(onnx.helper.make_tensor_value_info("mood", 8, [None, 1]))
    del proto.opset_import[:]
    proto.opset_import.extend(onnx.load_from_string(dense()).opset_import)
    return proto.SerializeToString()


def tokenised(sentences=SENTENCES):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(minilm("tokenizer.json"))).compile()
    encodings = [tokenizer.encode(sentence) for sentence in sentences]
    length = max(sum(each.attention_mask) for each in encodings)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {
        name: np.array([list(getattr(each, field))[:length] for each in encodings], np.int64)
        for name, field in fields.items()
    }
