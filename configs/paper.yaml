# Case study I of Beylier et al. 2025 at full scale: 160 agents of 10M steps, and 215 GB of checkpoints.
#   snakemake --cores all --configfile configs/paper.yaml
# "assumed" marks a value that the paper omits. Those for training are RL Zoo's Atari settings.
name: paper

environments:
  breakout: BreakoutNoFrameskip-v4
  pong: PongNoFrameskip-v4
  space_invaders: SpaceInvadersNoFrameskip-v4
  ms_pacman: MsPacmanNoFrameskip-v4

algorithms: # Appendix F, with Appendix E's network
  a2c:
    steps: &steps 10M # assumed
    checkpoints: &grid {count: 201} # assumed: every 50,000 steps. Table 2's grids would fill 1 TB
    n_envs: 100
    learning_rate: 7.0e-4
    gamma: 0.99
    ent_coef: 0.01
    vf_coef: 0.25
    n_steps: 5 # assumed
    optimizer: rmsprop # assumed
  ppo:
    steps: *steps
    checkpoints: *grid
    n_envs: 100
    learning_rate: 2.5e-4
    gamma: 0.98
    ent_coef: 0.01
    vf_coef: 0.5
    n_steps: 128 # assumed
    n_epochs: 4 # assumed
    batch_size: 256 # assumed
    clip_range: 0.1 # assumed
    schedule: linear # assumed
  dqn:
    steps: *steps
    checkpoints: *grid
    learning_rate: 1.0e-4
    gamma: 0.99
    buffer_size: 100_000
    batch_size: 32
    train_freq: 4
    target_update_interval: 1000
    exploration_fraction: 0.1
    exploration_final_eps: 0.01
    learning_starts: 100_000 # assumed
  qrdqn:
    steps: *steps
    checkpoints: *grid
    n_quantiles: 50
    learning_rate: 5.0e-5
    gamma: 0.99
    buffer_size: 100_000
    batch_size: 64
    train_freq: 4
    target_update_interval: 10_000
    exploration_fraction: 0.025
    exploration_final_eps: 0.01
    learning_starts: 50_000 # assumed

methods:
  lrp: {q: 0.9, first_layer: wsquare}
  lrp_zplus: {type: lrp, first_layer: zplus} # not in the paper: see docs/method.md
  lrp_online: {type: lrp, dataset: online}

evaluation:
  episodes: 10
  checkpoints: 101 # assumed: every 100,000 steps

studies:
  atari:
    description: Section 4.1 and Appendix I (Fig. 2, 7, 13 and 14), with Appendix D (Fig. 9 and 10).
    environments: [breakout, pong, space_invaders, ms_pacman]
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 10
    methods: [lrp, lrp_zplus]
    dataset: &dataset {algorithm: a2c, seeds: 10, samples: 50}
    comparisons:
      algorithms: {test: anosim, by: algorithm, at: [final, matched], permutations: 99}
      # Not in the paper. Holm's correction of so many tests needs small p, and so many permutations.
      pairs: {test: anosim, by: algorithm, at: [final, matched], pairwise: true, methods: lrp}
      trajectories: {test: trajectory, by: algorithm}
    primary: {comparison: algorithms, within: breakout, method: lrp} # assumed
    checks: [baselines, background, bootstrap, randomization, neurons, sensitivity]
    perturbation_test:
      checkpoints: 11 # every 1M steps
      conditions: # white is assumed
        white_bricks: {environments: breakout, objects: bricks, colour: white}
        white_score_and_wall: {environments: breakout, objects: [score, top_wall], colour: white}

  atari_methods:
    description: Appendix L.2 (Fig. 19 to 21).
    environments: [breakout, space_invaders]
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 5
    methods: [lrp, gradient, smoothgrad, perturbation]
    dataset: *dataset
    comparisons:
      algorithms: {test: anosim, by: algorithm, permutations: 99}
    primary: algorithms # assumed
    checks: [background, agreement, maps, randomization]

  breakout_datasets:
    description: Appendix C (Fig. 6).
    environments: breakout
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 10 # assumed
    methods: [lrp, lrp_online]
    dataset: *dataset
    checks: datasets
