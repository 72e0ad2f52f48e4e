import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sidestep.gym import DriveEnv, DriveVectorEnv


def towards_goal(observations):
    turn = 2 * np.arctan2(observations[..., 1], observations[..., 0])
    return np.stack([np.ones_like(turn), turn.clip(-1, 1)], -1)


def rollout(envs, steps, seed=0):
    all_steps = [envs.reset(seed=seed)]
    for _ in range(steps):
        all_steps.append(envs.step(towards_goal(all_steps[-1][0])))
    return all_steps[1:]


@pytest.mark.parametrize("robot", ["jackal", "three-sonar"])
@pytest.mark.parametrize("observation", ["sectors", "ranges"])
def test_gymnasiums_checker_has_no_complaint(robot, observation):
    options = {"robot": robot, "observation": observation, "conditions": "all", "count": 3}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make("sidestep/Drive-v0", **options).unwrapped)


def test_the_guard_keeps_a_blind_policy_from_colliding():
    def collisions(guard):
        envs = gymnasium.make_vec("sidestep/Drive-v0", 32, guard=guard, count=5, timeout=8)
        steps = rollout(envs, 200)
        assert all(step[0] in envs.observation_space for step in steps)
        assert any(step[2].any() or step[3].any() for step in steps)
        return sum(step[4]["collided"].sum() for step in steps)

    assert collisions(True) == 0 and collisions(False) > 20


def test_each_of_a_vector_is_the_single_one_with_its_seed():
    options = {"conditions": "real", "count": 5, "robot": "burger"}
    many, one = rollout(DriveVectorEnv(40, **options), 30, range(40)), DriveEnv(**options)
    for together, alone in zip(many, rollout(one, 30, seed=37), strict=True):
        assert np.array_equal(together[0][37], alone[0]) and together[1][37] == alone[1]
    assert len(set(many[0][4]["world"])) == 5


def test_gymnasiums_own_wrappers_count_its_episodes():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(DriveVectorEnv(4, count=2, timeout=1))
    infos = [step[4] for step in rollout(envs, 45) if "episode" in step[4]]
    assert len(infos) == 2 and all(set(info["episode"]["l"]) <= {20, 21} for info in infos)


@pytest.mark.parametrize("make", [DriveEnv, lambda **options: DriveVectorEnv(3, **options)])
def test_a_pickled_one_has_the_same_options(make):
    env = make(robot="rover", count=2, guard=False, observation="ranges")
    ends = [rollout(it, 9)[-1][0] for it in (env, pickle.loads(pickle.dumps(env)))]
    assert np.array_equal(*ends)


def test_misuse_is_refused_by_name():
    for kind, cause, options in [
        (TypeError, "Did you mean 'robot'", {"robt": "rover"}),
        (TypeError, "threads", {"threads": 2}),
        (ValueError, "`observation`", {"observation": "pixels"}),
        (ValueError, "`num_envs`", {"num_envs": 0}),
        (FileNotFoundError, "absent.toml", {"worlds": "absent.toml"}),
    ]:
        with pytest.raises(kind, match=cause):
            DriveVectorEnv(**options)
    envs = DriveVectorEnv(2, count=1)
    with pytest.raises(RuntimeError, match="reset"):
        envs.step(np.zeros((2, 2)))
    envs.reset()
    with pytest.raises(ValueError, match=r"\(2, 2\), not \(4,\)"):
        envs.step(np.zeros(4))


@pytest.mark.gpu
@pytest.mark.parametrize("observation", ["sectors", "ranges"])
def test_tensors_stay_on_the_gpu_and_on_their_stream(observation):
    import torch

    options = {"conditions": "all", "count": 10, "timeout": 3, "observation": observation}
    expected = rollout(DriveVectorEnv(100, **options), 80)
    envs, first = DriveVectorEnv(100, device="cuda", **options), DriveVectorEnv(100, **options)
    seen = [first.reset(seed=0)[0]] + [step[0] for step in expected]
    actions = torch.tensor(towards_goal(np.array(seen[:-1]))).cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        envs.reset(seed=0)
        steps = []
        for action in actions:
            # Work that is still queued makes each action.
            torch.cuda._sleep(1_000_000)
            steps.append([it.clone() for it in envs.step(action + 0)[:4]])
    torch.cuda.synchronize()
    for step, same in zip(steps, expected, strict=True):
        assert all(it.is_cuda and np.array_equal(it.cpu(), same[at]) for at, it in enumerate(step))
