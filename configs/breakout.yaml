# The trajectory paper's four algorithms in Atari's Breakout, with a small network and a fifth of the training.
# It takes about 13 core-hours. docs/findings.md has the results.
name: breakout
description: >-
  A2C, PPO, DQN and QR-DQN learn Atari's Breakout, three times each. They share a network, and their recipes are
  chosen to learn in few steps, so they differ from the paper's.

environments:
  breakout: BreakoutNoFrameskip-v4

algorithms:
  a2c: # each recipe was fixed on seed 100, by the return alone
    <<: &common
      network: small
      input_gain: 4
      steps: 2M
      checkpoints: {count: 21}
      schedule: linear
      gamma: 0.99
    n_envs: 16
    n_steps: 8
    optimizer: adam
    learning_rate: 1.0e-3
    vf_coef: 0.5
  ppo:
    <<: *common
    n_envs: 16
    n_steps: 64
    n_epochs: 3
    learning_rate: 1.0e-3
  dqn: &dqn
    <<: *common
    n_envs: 32
    train_freq: 1
    batch_size: 64
    learning_rate: 5.0e-4
    learning_starts: 20k
    target_update_interval: 4000
  qrdqn:
    <<: *dqn

methods:
  lrp_zplus: {type: lrp, first_layer: zplus}
  lrp_online: {type: lrp, dataset: online}
  swap_preferences: {type: swap, distance: preferences}

evaluation: {episodes: 20, checkpoints: 11, max_steps: 5000}

studies:
  atari: # by this name the ledger sets it against the paper's Atari study
    environments: breakout
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 3
    methods: [lrp, lrp_zplus, swap, swap_preferences, gradient, smoothgrad, perturbation, lrp_online]
    dataset: {algorithm: a2c, seeds: 3, samples: 50, span: 1000, strict: true, unique: true}
    comparisons:
      algorithms:
        test: anosim
        by: algorithm
        at: [final, matched]
        methods: [lrp, lrp_zplus, swap, swap_preferences, gradient, smoothgrad, perturbation]
    primary: {comparison: algorithms, method: lrp}
    checks:
      baselines:
      datasets:
      neurons:
      sensitivity: {draws: 192}
    perturbation_test:
      checkpoints: 5
      conditions: # the paper does not name its colour
        white_bricks: {objects: bricks, colour: white}
        white_score_and_wall: {objects: [score, top_wall], colour: white}
    reliance: {objects: [ball, paddle, bricks, score], earlier_checkpoints: 0, replays: 1, sufficient: false}
