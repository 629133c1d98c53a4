# The arm that parks a car with a gamepad, taught by imitation. It needs the extra `arm`.
# docs/findings.md has the results.
name: car
description: >-
  Arms learn to reach a gamepad's stick and to park a car with it. They imitate a scripted teacher and never see the
  reward, so what they attend to need not be what the paper's PPO agents do.

environments:
  car: {id: hprofile/RemoteDriving-v0, scale_rates: true}

algorithms:
  dagger: # fixed on another seed, by the parking alone
    steps: 64_000
    checkpoints: {count: 11}
    n_steps: 200
    vision_steps: 1400
    gradient_steps: 3000
    noise: 0.01
    ortho_init: true
    shift: 20 # or the network learns its few hundred episodes by heart
    teaching: 0.2 # the teacher's moves teach little, since the muscles' activations give them away

evaluation: {episodes: 20}

studies:
  car:
    environments: car
    algorithms: dagger
    seeds: 5
    methods: [lrp, gradient]
    dataset: {algorithm: dagger, seeds: 2, span: 200, samples: 50, strict: true, unique: true}
    checks:
      baselines:
      sensitivity: {draws: 192}
    reliance: {objects: [car, target, arm, proprioception], budget: 60k, earlier_checkpoints: 0, replays: 0, sufficient: false}
