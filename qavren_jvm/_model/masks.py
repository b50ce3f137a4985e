"""Tells an attention mask from a model's other inputs, which only its name does."""

import re

is_mask = re.compile("mask", re.IGNORECASE).search
