# A smoke run of every study: snakemake --cores all --configfile configs/quick.yaml
name: quick
description: >-
  A smoke run. Each agent trains for a few seconds, which changes its weights and teaches it nothing, and
  games are cut off early. It shows that every part works. None of its numbers is a finding.

environments:
  breakout: BreakoutNoFrameskip-v4
  pong: PongNoFrameskip-v4
  space_invaders: SpaceInvadersNoFrameskip-v4
  ms_pacman: MsPacmanNoFrameskip-v4
  distractor: hprofile/DistractorPong-v0
  dual: hprofile/DualPong-v0

algorithms:
  a2c: {network: small, steps: 640, checkpoints: {count: 3}, n_envs: 4}
  ppo: {network: small, steps: 640, checkpoints: {count: 3}, n_envs: 2, n_steps: 32, batch_size: 32}
  dqn: &dqn {network: small, steps: 640, checkpoints: {count: 3}, learning_starts: 100, target_update_interval: 100}
  qrdqn: *dqn
  a2c_nature: {type: a2c, steps: 1280, checkpoints: {count: 4, spacing: geometric, first: 80}, n_envs: 8}

methods:
  lrp_zplus: {type: lrp, first_layer: zplus}
  lrp_online: {type: lrp, dataset: online}

evaluation: {episodes: 2, max_steps: 200}

studies:
  atari:
    description: Case study I. Do the four algorithms attend to different objects?
    environments: [breakout, pong, space_invaders, ms_pacman]
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 2
    dataset: {algorithm: a2c, seeds: 2}
    comparisons:
      algorithms: {test: anosim, by: algorithm, at: [final, matched], permutations: 999}
      pairs: {test: anosim, by: algorithm, at: [final, matched], permutations: 999, pairwise: true}
    primary: {comparison: algorithms, within: breakout}
    perturbation_test:
      conditions:
        white_bricks: {environments: breakout, objects: bricks, colour: white}
        white_score_and_wall: {environments: breakout, objects: [score, top_wall], colour: white}
        hidden_ball: {environments: breakout, objects: ball, hide: true}

  methods:
    description: Every saliency method and every check, on Custom Pong.
    environments: [distractor, dual]
    algorithms: a2c_nature
    seeds: 2
    methods: [lrp, lrp_zplus, lrp_online, gradient, smoothgrad, perturbation, object, jacobian]
    dataset: {algorithm: a2c_nature, seeds: 2, samples: 20}
    comparisons:
      profiles: {test: anosim, by: environment}
      second_ball: {test: ttest, by: environment, object: B2, methods: [lrp, lrp_zplus]}
      trajectories: {test: trajectory, by: environment, methods: [lrp, lrp_zplus]}
    primary: profiles
    checks:
      baselines:
      background:
      bootstrap:
      randomization: {repeats: 4}
      datasets:
      agreement:
      maps:
      neurons:
      sensitivity:
