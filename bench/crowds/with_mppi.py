"""pytorch-mppi as a planner. It knows the base's limits, and expects movers to go straight on."""

from typing import Any

import numpy as np
import torch
from pytorch_mppi import MPPI
from sidestep import Observation

from .obstacles import still_points

# As many rollouts and steps as look-ahead has.
SAMPLES, STEPS = 256, 20
# The values that a search may try. The first of each is a guess.
SETTINGS: dict[str, list[Any]] = {
    "speed_share": [1.0, 0.8, 0.6],
    "reverse_speed": [0.4, 0.0, 0.8],
    "step_s": [0.15, 0.1, 0.2],
    "spread": [0.5, 0.25, 0.8, 1.2],
    "temperature": [1.0, 0.1, 0.3, 3.0],
    "near_m": [0.5, 0.2, 0.35, 0.8],
    "near_growth": [0.1, 0.0, 0.2],
    "near_cost": [20.0, 5.0, 60.0, 200.0],
    "discount": [0.92, 1.0, 0.85],
    "point_radius": [0.15, 0.05, 0.25],
}
# What touching something costs, as a multiple of `near_cost`.
TOUCH = 4.0


class Planner:
    """A state is (x, y, yaw, v, w) from where the robot is, and an action is a wanted (v, w)."""

    def __init__(self, **settings: float) -> None:
        torch.set_num_threads(1)
        self.settings, self.shifted_s = settings, 0.0
        self.mppi: Any = None

    def __call__(self, seen: Observation) -> tuple[float, float]:
        self.seen, it, robot = seen, self.settings, seen.robot
        self.change = it["step_s"] * torch.tensor([robot.acceleration, robot.turn_acceleration])
        # Drives overlap, so each tick seeds the one generator that they share.
        torch.manual_seed(hash((seen.seed, seen.time)))
        if self.mppi is None:
            top = torch.tensor([it["speed_share"] * robot.max_speed, robot.max_turn_rate])
            self.mppi = MPPI(
                self.step,
                lambda state, action: state.new_zeros(len(state)),
                5,
                torch.diag((it["spread"] * top) ** 2),
                num_samples=SAMPLES,
                horizon=STEPS,
                terminal_state_cost=self.cost,
                lambda_=it["temperature"],
                u_min=torch.tensor([-it["reverse_speed"], -robot.max_turn_rate]),
                u_max=top,
                U_init=torch.zeros(STEPS, 2),
                sample_null_action=True,
            )
        # A step is longer than a tick, so the plan moves on only once a step has passed.
        is_due = seen.time - self.shifted_s >= it["step_s"] - 0.5 * robot.tick
        self.shifted_s = seen.time if is_due else self.shifted_s
        state = torch.tensor([0, 0, seen.pose[2], *seen.velocity], dtype=torch.float32)
        with torch.inference_mode():
            v, w = self.mppi.command(state, shift_nominal_trajectory=is_due).tolist()
        return v, w

    def step(self, state: Any, action: Any) -> Any:
        last, seconds = state[:, 3:], self.settings["step_s"]
        twist = action.clamp(last - self.change, last + self.change)
        length, turn = (0.5 * seconds * (last + twist)).unbind(1)
        yaw = state[:, 2] + 0.5 * turn
        moved = torch.stack([length * yaw.cos(), length * yaw.sin(), turn], 1)
        return torch.cat([state[:, :3] + moved, twist], 1)

    def cost(self, states: Any, actions: Any) -> Any:
        """Of each whole rollout: its distance from the goal, and its nearness to obstacles."""
        seen, it, here = self.seen, self.settings, self.seen.pose[:2]
        points = still_points(seen)
        still = np.c_[points, np.zeros_like(points), np.full(len(points), it["point_radius"])]
        discs = torch.tensor(np.r_[seen.movers, still] - [*here, 0, 0, 0], dtype=torch.float32)
        places, steps = states[0, :, :, :2].transpose(0, 1), torch.arange(STEPS)[:, None]
        assert seen.subgoal is not None, "a crossing has a goal"
        to_go = (places - torch.tensor(seen.subgoal - here, dtype=torch.float32)).norm(dim=2)
        costs = to_go.cummin(0).values.where(to_go.cummin(0).values < seen.goal_radius, to_go)
        if len(discs):
            times = (steps + 1) * it["step_s"]
            centres = discs[:, :2] + times[:, None] * discs[:, 2:4]
            gaps = (torch.cdist(places, centres) - discs[:, 4]).amin(2) - seen.robot.radius
            near = (1 - gaps / (it["near_m"] + it["near_growth"] * times)).clamp(min=0)
            costs = costs + it["near_cost"] * it["discount"] ** steps * (
                near**2 + TOUCH * (gaps < 0)
            )
        return costs.sum(0)[None]
