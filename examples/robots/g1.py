"""Which sensors does MuJoCo Playground's G1 policy need? docs/how-to/robot.md has the answer, and the same for Go1."""

import envpool

import hprofile

SENSORS = {"velocity": 3, "gyro": 3, "gravity": 3, "command": 3}
SENSORS |= {"joint_positions": 29, "joint_velocities": 29, "last_action": 29, "phase": 4}

features = iter(range(sum(SENSORS.values())))
objects = {
    name: {"input": "state", "features": [next(features) for _ in range(size)]} for name, size in SENSORS.items()
}
envs = envpool.make_gymnasium("G1JoystickFlatTerrain-v1", num_envs=16, seed=0)
found = hprofile.diagnose({"g1": "g1_policy.onnx"}, envs, objects=objects, step=1, budget=1_000_000, sufficient=True)
print(found.summary)
found.save("results/g1")
