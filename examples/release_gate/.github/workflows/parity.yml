name: Java parity
on: [push, pull_request]

jobs:
  parity:
    runs-on: ubuntu-latest
    env:
      ORT_DISABLE_TELEMETRY: "1"
      # A repository variable with the address of qavren-jvm's wheel or Git repository.
      SOURCE: ${{ vars.QAVREN_JVM_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: "17", cache: maven }
      - run: pip install "qavren-jvm[datasets] @ $SOURCE" huggingface_hub pandas skl2onnx tokenizers
      - run: python export.py
      - run: qavren-jvm parity
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: parity, path: reports }
