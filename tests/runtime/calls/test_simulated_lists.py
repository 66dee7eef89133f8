"""Whatever an API's habits, `_all_pages` gives exactly its list, or says that it may not."""

import pytest

from tests.support.projects import generate
from tests.support.simulated_lists import SPEC, SimulatedList, is_sound, verdict

# Those after the first 300 each found a fault.
SEEDS = [*range(300), 407, 444, 2080, 100737, 101498, 101581, 103740, 104602]
SEEDS += [4407, 12097, 29270, 100913, 202912, 501099, 637659, 642110, 901744, 903334]


@pytest.fixture(scope="module")
def verdicts(folder, module_api):
    with generate(folder, SPEC).stdio(module_api) as client:
        return {seed: verdict(client, module_api, seed) for seed in SEEDS}


def test_no_wrong_list_is_called_whole(verdicts):
    assert [seed for seed, each in verdicts.items() if each == "wrong"] == []


def test_a_sound_api_is_seldom_doubted(verdicts):
    sound = [each for seed, each in verdicts.items() if is_sound(SimulatedList(seed))]
    assert sound.count("whole") >= 0.95 * len(sound) > 100
