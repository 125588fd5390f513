"""The seeds that derive from a study's root seed."""

import numpy as np

from henad.model.draws import mix_seed

_SWEEP_SALT = 0x005EE9005EED0001
_CONFIG_SALT = 0x00C04F165EED0001
_DESIGN_SALT = 0x00DE51605EED0001
_SEARCH_SALT = 0x005EA6C45EED0001
_CONFIRM_SALT = 0x00C04F1A5EED0001
_DRAWS_SALT = 0x00D4A0505EED0001

FORMULAS = {
    "common": "mix_seed(mix_seed(root ^ SWEEP_SALT) + rep)",
    "independent": "mix_seed(mix_seed((mix_seed(root ^ CONFIG_SALT) + config_id) ^ SWEEP_SALT) + rep)",
}


def _mixed(seed: int) -> np.ndarray:
    """An array, since numpy warns when a scalar wraps."""
    mixed: np.ndarray = mix_seed(np.array([seed], np.uint64))
    return mixed


def run_seeds(root: int, scheme: str, config_ids: np.ndarray, reps: np.ndarray) -> np.ndarray:
    roots = np.array([root], np.uint64)
    if scheme == "independent":
        roots = _mixed(root ^ _CONFIG_SALT) + config_ids.astype(np.uint64)
    seeds: np.ndarray = mix_seed(mix_seed(roots ^ np.uint64(_SWEEP_SALT)) + reps.astype(np.uint64))
    return seeds


def design_seed(root: int, block: int) -> int:
    return int(mix_seed(_mixed(root ^ _DESIGN_SALT) + np.uint64(block))[0])


def draws_seed(root: int) -> int:
    return int(_mixed(root ^ _DRAWS_SALT)[0])


def search_seed(root: int) -> int:
    return int(mix_seed(_mixed(root ^ _SEARCH_SALT))[0])


def confirmation_root(root: int) -> int:
    """A root whose run seeds have nothing to do with those of `root`."""
    return int(_mixed(root ^ _CONFIRM_SALT)[0])


def generator_start(seed: int) -> int:
    """The state that the draws of a design or a search start from."""
    return int(_mixed(seed)[0])
