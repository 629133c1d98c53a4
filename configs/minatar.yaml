# The trajectory paper's four algorithms, on a Breakout that a CPU learns. It needs the extra `minatar`.
# docs/findings.md has the results.
name: minatar
description: >-
  A2C, PPO, DQN and QR-DQN learn MinAtar's Breakout, a 10×10 grid with a channel for each object. The game stands in for
  Atari's. It draws no score and has no colours, so its bricks are hidden where the paper recolours them.

environments:
  breakout:
    id: MinAtar/Breakout-v1
    objects: {ball: {channel: 1}, trail: {channel: 2}, paddle: {channel: 0}, bricks: {channel: 3}}

algorithms: # fixed on seed 100, by the return alone
  a2c:
    <<: &common
      network: grid
      steps: 240k
      checkpoints: {count: 11}
      n_envs: 32
      gamma: 0.99
    optimizer: adam
    learning_rate: 3.0e-3
    n_steps: 5
  ppo:
    <<: *common
    learning_rate: 3.0e-3
    n_steps: 32
    n_epochs: 3
    batch_size: 256
    clip_range: 0.2
  dqn: &dqn
    <<: *common
    learning_rate: 1.0e-3
    learning_starts: 5000
    buffer_size: 50k
    train_freq: 1
    batch_size: 64
    target_update_interval: 2000
    exploration_fraction: 0.2
  qrdqn:
    <<: *dqn
    n_quantiles: 10

methods:
  lrp_online: {type: lrp, dataset: online}
  perturbation: {mask_sigma: 0.5, blur_sigma: 1, stride: 1, frames: all} # the defaults are for 84×84 pixels

evaluation: {episodes: 20, max_steps: 1000}

studies:
  atari: # by this name the ledger sets it against the paper's Atari study
    environments: breakout
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 5
    methods: [lrp, swap, gradient, smoothgrad, perturbation, lrp_online]
    dataset: {algorithm: a2c, seeds: 5, span: 200, samples: 50, strict: true, unique: true}
    comparisons:
      algorithms: {test: anosim, by: algorithm, at: [final, matched], methods: [lrp, swap, gradient, smoothgrad, perturbation]}
    primary: {comparison: algorithms, method: lrp}
    checks:
      baselines:
      datasets:
      sensitivity: {seeds: 3, draws: 192}
    perturbation_test:
      checkpoints: 6
      conditions:
        hidden_bricks: {objects: bricks, hide: true}
    reliance: {budget: 60k, episodes: 40, replays: 1, sufficient: false}
