# One choice-reaction agent, for about an hour on one core: snakemake --cores 1 --configfile configs/arm.yaml
name: arm
description: >-
  One agent with about a hundredth of the paper's training. It can show that the arm learns to reach. It cannot test the
  paper's claims, and its reward, its time step, its inputs' scale and its PPO settings are chosen for speed.

environments:
  choice:
    id: hprofile/ChoiceReaction-v0
    reach_decay: 2 # the original's reward is flat where an untrained arm hangs
    action_repeat: 4 # fresh noise at every step only tenses all muscles, which locks the arm
    scale_rates: true # raw accelerations are a hundred times the other inputs

algorithms:
  ppo:
    network: visuomotor
    mean_init: -0.7 # start relaxed, for the same reason
    steps: 160_000
    checkpoints: {count: 21}
    n_envs: 8
    n_steps: 128
    batch_size: 128
    n_epochs: 3
    learning_rate: 3.0e-4
    schedule: constant
    clip_range: 0.2
    target_kl: 0.05
    ent_coef: 0
    gamma: 0.8
    gae_lambda: 0.8

evaluation: {episodes: 10, checkpoints: 11}

studies:
  choice:
    environments: choice
    algorithms: ppo
    seeds: 1
    methods: [lrp, gradient]
    dataset: {algorithm: ppo, seeds: 1, samples: 50, span: 1000, strict: true, unique: true}
