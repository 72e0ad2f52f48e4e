"""Gymnasium environments on the batch simulator. Importing this registers `sidestep/Drive-v0`."""

import importlib
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._request import request

__all__ = ["DriveEnv", "DriveVectorEnv"]

_Floats: TypeAlias = NDArray[np.float32]
_Info: TypeAlias = dict[str, Any]

_RESULTS = _native.Environments.RESULTS
_REWARD, _TERMINATED, _TRUNCATED, _REACHED, _COLLIDED, _WORLD, _POSE = map(
    _RESULTS.index, ["reward", "terminated", "truncated", "reached", "collided", "world", "x"]
)
_SEEDS = 2**32


class _Drives:
    """The native environments, with their spaces and their rows."""

    def __init__(self, caller: str, count: int, guard: bool, options: dict[str, Any]) -> None:
        if options.pop("render_mode", None) is not None:
            raise ValueError("these environments have no `render_mode`")
        if not isinstance(guard, bool | np.bool_):
            raise TypeError(f"`guard` is True or False, not {guard!r}")
        asked = request(caller, ("environment",), options)
        try:
            self.native = _native.Environments(asked.arguments, count, bool(guard))
        except ValueError as error:
            raise ValueError(asked.respelled(str(error))) from None
        low, high = self.native.bounds()
        self.observation_space = Box(low, high)
        self.action_space = Box(-1, 1, (2,))
        self.shapes = (count, 2), (count, len(low)), (count, len(_RESULTS))

    def step(self, actions: ArrayLike, shape: tuple[int, ...]) -> tuple[_Floats, _Floats]:
        actions = np.asarray(actions, np.float32)
        _check(actions.shape, shape)
        observations = np.empty(self.shapes[1], np.float32)
        results = np.empty(self.shapes[2], np.float32)
        self.native.step(actions.ravel(), observations.ravel(), results.ravel())
        return observations, results


def _check(shape: tuple[int, ...], expected: tuple[int, ...]) -> None:
    if shape != expected:
        raise ValueError(f"expected actions of shape {expected}, not {tuple(shape)}")


class DriveEnv(gymnasium.Env[_Floats, _Floats], EzPickle):
    """One robot on its way to a goal. docs/python.md has its spaces, its reward and `options`."""

    def __init__(
        self,
        *,
        guard: bool = True,
        observation: Literal["sectors", "ranges"] = "sectors",
        **options: Any,
    ) -> None:
        EzPickle.__init__(self, guard=guard, observation=observation, **options)
        self._drives = _Drives("DriveEnv", 1, guard, {"observation": observation, **options})
        self.observation_space = self._drives.observation_space
        self.action_space = self._drives.action_space
        self.dt, self.max_speed, self.max_turn_rate = self._drives.native.scales()

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[_Floats, _Info]:
        super().reset(seed=seed)
        self._drives.native.seed([int(self.np_random.integers(_SEEDS))])
        observation, *_, info = self.step(np.zeros(2, np.float32))
        return observation, info

    def step(self, action: ArrayLike) -> tuple[_Floats, float, bool, bool, _Info]:
        observations, results = self._drives.step(action, (2,))
        result = results[0].tolist()
        info = {
            "reached": result[_REACHED] > 0,
            "collided": result[_COLLIDED] > 0,
            "world": int(result[_WORLD]),
            "pose": results[0, _POSE:],
        }
        terminated, truncated = result[_TERMINATED] > 0, result[_TRUNCATED] > 0
        return observations[0], result[_REWARD], terminated, truncated, info


class DriveVectorEnv(VectorEnv[Any, Any, Any], EzPickle):
    """`num_envs` of `DriveEnv`, which step together on threads or on the GPU.

    They take and give NumPy's arrays, or PyTorch's tensors if a `device` is named. With "cuda"
    those stay on the GPU, and a step is queued on the current stream without waiting for it.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        guard: bool = True,
        observation: Literal["sectors", "ranges"] = "sectors",
        device: Any = None,
        **options: Any,
    ) -> None:
        options["observation"] = observation
        EzPickle.__init__(self, num_envs, guard=guard, device=device, **options)
        # Gymnasium's `make_vec` leaves this to the environment.
        if options.pop("max_episode_steps", None) is not None:
            raise TypeError("give `timeout`, in seconds, in place of `max_episode_steps`")
        self._torch: Any = None
        self._is_resident = False
        if device is not None:
            self._torch = importlib.import_module("torch")
            self._device = self._torch.device(device)
            self._is_resident = self._device.type == "cuda"
        if self._is_resident:
            options.setdefault("backend", "cuda")
        self._drives = _Drives("DriveVectorEnv", num_envs, guard, options)
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.single_observation_space = self._drives.observation_space
        self.single_action_space = self._drives.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.dt, self.max_speed, self.max_turn_rate = self._drives.native.scales()

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: _Info | None = None
    ) -> tuple[Any, _Info]:
        """Begins every environment afresh. With a list of seeds, each is as `DriveEnv` with its own."""
        if options:
            raise ValueError(f"`reset` has no options, such as {next(iter(options))!r}")
        if seed is None or isinstance(seed, int | np.integer):
            super().reset(seed=None if seed is None else int(seed))
            seeds = self.np_random.integers(_SEEDS, size=self.num_envs).tolist()
        else:
            seeds = [int(np.random.default_rng(it).integers(_SEEDS)) for it in seed]
        self._drives.native.seed(seeds)
        observations, *_, info = self.step(np.zeros(self._drives.shapes[0], np.float32))
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, _Info]:
        if self._torch is None:
            observations, results = self._drives.step(actions, self._drives.shapes[0])
            worlds = results[:, _WORLD].astype(np.int32)
        else:
            observations, results = self._step_tensors(actions)
            worlds = results[:, _WORLD].int()
        flags = results[:, :_WORLD] > 0
        info = {
            "reached": flags[:, _REACHED],
            "collided": flags[:, _COLLIDED],
            "world": worlds,
            "pose": results[:, _POSE:],
        }
        return observations, results[:, _REWARD], flags[:, _TERMINATED], flags[:, _TRUNCATED], info

    def _step_tensors(self, actions: Any) -> list[Any]:
        torch, (shape, *answers) = self._torch, self._drives.shapes
        actions = torch.as_tensor(actions, dtype=torch.float32).detach()
        if not self._is_resident:
            rows = self._drives.step(actions.cpu().numpy(), shape)
            return [torch.from_numpy(it).to(self._device) for it in rows]
        _check(actions.shape, shape)
        actions = actions.to(self._device).contiguous()
        tensors = [actions, *map(actions.new_empty, answers)]
        stream = torch.cuda.current_stream(actions.device).cuda_stream
        self._drives.native.step_resident(
            [torch.utils.dlpack.to_dlpack(it) for it in tensors], stream
        )
        return tensors[1:]


gymnasium.register(
    "sidestep/Drive-v0", f"{__name__}:DriveEnv", vector_entry_point=f"{__name__}:DriveVectorEnv"
)
