"""The groups of data sets and of methods that the chapters speak of."""

MUSK = ("musk1", "musk2")
IMAGES = ("elephant", "fox", "tiger")
BINARY = MUSK + IMAGES
COREL = ("corel10", "corel20")
MOLECULES = ("lj-16.30.2", "lj-80.166.1", "lj-160.166.1")
# The pair of COREL's categories in the MILPIS paper's test of label noise, and the one it left out.
NOISE_SET, HARD_NOISE_SET = "buses-dinosaurs", "buildings-horses"
NOISE_LEVELS = range(0, 31, 2)
# Each form in which MUSK circulates, and the names of MUSK1 and MUSK2 in it.
MUSK_FORMS = {
    "UCI's whole numbers": MUSK,
    "Ångströms": ("musk1-angstroms", "musk2-angstroms"),
    "Standardised": ("musk1-standardised", "musk2-standardised"),
}

_SPECIES = "brcr wiwr psfl rbnu deju osfl heth cbch vath hewa swth hafl weta"
BIRDS = tuple(f"birds-{code}" for code in _SPECIES.split())

RIVALS = ("DD-SVM", "MILES", "MILD", "MILIS")
SELECTORS = ("MILPIS", *RIVALS)
BASELINES = (
    "APR", "Diverse Density", "EM-DD", "mi-SVM", "MI-SVM", "Citation-kNN", "BP-MIP", "C4.5",
)  # fmt: skip
PAPER_CLASSIFIERS = (*SELECTORS, "ELM-MIL", *BASELINES)
UNSCALED = "MILPIS, unscaled embedding"  # the method as its paper prints it
WITH_INTERCEPT = "MILIS, with intercept"


def method_of(row: str) -> str:
    """The method of a row such as "MILIS, with intercept", which names a variant after a comma."""
    return row.partition(", ")[0]
