"""The modules in which the first two releases' pickles look for the book's own estimators."""

import sys

from milbook import attention, variants

sys.modules[f"{__name__}.attention"] = attention
sys.modules[f"{__name__}.variants"] = variants
