"""Seeded random graphs, and calls to them. Every operator is exact, so any release must agree."""

import random

import numpy as np

from support import model

WORDS = ["", "a", "Zürich", "東京", "😀", "a\0b", "long" * 300]
_DTYPES = {"float": "f4", "int64": "i8", "bool": "?", "string": object}
# The type that each takes and gives, and its nodes. Every tensor has the shape [n, 3].
_STEPS = [
    ("float", "float", "{y} = Neg({a})"),
    ("float", "float", "{y} = Add({a}, {b})"),
    ("float", "float", "{y} = Sub({a}, {b})"),
    ("float", "int64", "{y} = Cast<to = 7>({a})"),
    ("float", "bool", "{y} = Less({a}, {b})"),
    ("int64", "int64", "{y} = Sub({a}, {b})"),
    ("int64", "float", "{y} = Cast<to = 1>({a})"),
    ("int64", "string", "{y} = Cast<to = 8>({a})"),
    ("bool", "bool", "{y} = Xor({a}, {b})"),
    ("bool", "float", "{y} = Cast<to = 1>({a})"),
    (
        "string",
        "int64",
        '{y} = ai.onnx.ml.LabelEncoder<keys_strings = ["a", "😀"], values_int64s = [1, 2]>({a})',
    ),
]
# Outputs made from a float tensor: the declared type, and the nodes.
_ENDINGS = [
    ("int64[2, ?]", "{y} = NonZero({a})"),  # a shape that depends on values
    ("float[1]", "{y} = ReduceL1<axes = [1], keepdims = 0>({a})"),  # declared as LightGBM does
    ("seq(map(int64, float[]))", "{y} = ai.onnx.ml.ZipMap<classlabels_int64s = [7, -1, 3]>({a})"),
    (
        "seq(map(string, float[]))",
        '{y} = ai.onnx.ml.ZipMap<classlabels_strings = ["é", "b", "😀"]>({a})',
    ),
    ("seq(float[?, 3])", "{y} = SequenceConstruct({a}, {a})"),
    ("float[n, 1]", "{y} = Gather<axis = 1>({a}, column)"),  # fails for a bad column
    ("float[1, 2]", '{y} = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "東京"]>(counts)'),
    (
        "float[?, 3]",
        """{y} = If(flag) <
            then_branch = t() => (float[?, 3] {y}t) {{ {y}t = Abs({a}) }},
            else_branch = e() => (float[?, 3] {y}e) {{ {y}e = Concat<axis = 0>({a}, {a}) }}
        >""",
    ),
]
_EXTRA_INPUTS = {"column": "int64[1]", "counts": "map(string, float[])", "flag": "bool"}


class RandomGraph:
    def __init__(self, seed):
        self._chance = chance = random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        more = chance.choices(list(_DTYPES), [6, 2, 1, 1], k=chance.choice([0, 2, 8]))
        self._inputs = {f"x{index}": kind for index, kind in enumerate(["float", *more])}
        values, nodes = dict(self._inputs), []
        for index in range(chance.randint(1, 8)):
            takes, gives, text = chance.choice([s for s in _STEPS if s[0] in values.values()])
            nodes.append(self._node(text, f"v{index}", values, takes))
            values[f"v{index}"] = gives
        chosen = chance.sample(list(values), chance.randint(1, min(3, len(values))))
        outputs = {name: f"{values[name]}[n, 3]" for name in chosen}  # which may be inputs too
        # Each ending comes in turn, so that a few seeds cover them all.
        endings = [_ENDINGS[seed % len(_ENDINGS)], *chance.sample(_ENDINGS, chance.randint(0, 1))]
        for index, (declared, text) in enumerate(endings):
            nodes.append(self._node(text, f"end{index}", values, "float"))
            outputs[f"end{index}"] = declared
        body = "\n".join(nodes)
        self._extras = {name: kind for name, kind in _EXTRA_INPUTS.items() if f"{name})" in body}
        inputs = {name: f"{kind}[n, 3]" for name, kind in self._inputs.items()} | self._extras
        self.text = f"g({_listed(inputs)}) => ({_listed(outputs)}) {{ {body} }}"
        self.content, self._outputs = model(self.text), list(outputs)

    def calls(self):
        """Feeds and output names, in spells that are long enough to warm a plan, or too short."""
        chance = self._chance
        sizes = [1, 2, *chance.sample([1, 3, 50, 3000, 6000], 2)]
        subsets = [None, None, chance.sample(self._outputs, chance.randint(1, len(self._outputs)))]
        for _ in range(14):
            rows, outputs = chance.choice(sizes), chance.choice(subsets)
            for _ in range(chance.choice([1, 1, 3] if rows > 50 else [1, 4, 16])):
                yield self._feed(rows, has_zeros=chance.random() < 0.1), outputs

    def _node(self, text, name, values, kind):
        a, b = self._chance.choices([each for each in values if values[each] == kind], k=2)
        return text.format(y=name, a=a, b=b)

    def _feed(self, rows, has_zeros):
        chance = self._chance
        extras = {
            "column": np.array([9 if chance.random() < 0.05 else chance.randrange(3)]),
            "counts": {word: chance.random() for word in chance.sample(WORDS[:5], 3)},
            "flag": np.array(chance.random() < 0.5),
        }
        feed = [(name, extras[name]) for name in self._extras]
        for name, kind in self._inputs.items():
            numbers = self._numbers.integers(0 if has_zeros else 1, len(WORDS), (rows, 3))
            source = np.array(WORDS, object)[numbers] if kind == "string" else numbers
            array = numbers > 3 if kind == "bool" else source.astype(_DTYPES[kind])
            feed.append((name, self._disguised(array) if chance.random() < 0.05 else array))
        return dict(chance.sample(feed, len(feed)) if chance.random() < 0.05 else feed)

    def _disguised(self, array):
        swapped = array if array.dtype == object else array.astype(array.dtype.newbyteorder())
        forms = [np.asfortranarray(array), array[::-1].copy()[::-1], array.tolist(), swapped]
        return self._chance.choice(forms)


def _listed(types):
    return ", ".join(f"{kind} {name}" for name, kind in types.items())
