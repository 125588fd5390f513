import gc

import pytest

from henad.tuning import collector_paused, on_roomy_stack


@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_collector_is_left_as_it_was(was_enabled):
    frozen = gc.get_freeze_count()
    gc.enable() if was_enabled else gc.disable()
    try:
        with pytest.raises(ZeroDivisionError), collector_paused():
            assert not gc.isenabled()
            on_roomy_stack(divmod, 1, 0)
        assert (gc.isenabled(), gc.get_freeze_count()) == (was_enabled, frozen)
    finally:
        gc.enable()


def test_what_a_program_has_frozen_stays_frozen():
    gc.freeze()
    try:
        with collector_paused():
            pass
        assert gc.get_freeze_count() > 1000
    finally:
        gc.unfreeze()
