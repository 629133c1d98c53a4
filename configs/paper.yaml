# Both papers at full scale: Beylier et al. 2025, then Atrey et al. 2020. docs/reference/replication.md has the costs.
#   snakemake --cores all --configfile configs/paper.yaml
# "assumed" marks a value that the paper omits. Those for training are RL Zoo's Atari settings.
name: paper

environments:
  breakout: BreakoutNoFrameskip-v4
  pong: PongNoFrameskip-v4
  space_invaders: SpaceInvadersNoFrameskip-v4
  ms_pacman: MsPacmanNoFrameskip-v4
  baseline: hprofile/BaselinePong-v0
  distractor: hprofile/DistractorPong-v0
  dual: hprofile/DualPong-v0
  baseline_swapped: {id: hprofile/BaselinePong-v0, swap_colours: true}
  distractor_swapped: {id: hprofile/DistractorPong-v0, swap_colours: true}
  dual_swapped: {id: hprofile/DualPong-v0, swap_colours: true}
  static: hprofile/ChoiceReaction-v0
  moving: {id: hprofile/ChoiceReaction-v0, moving: true}
  car: hprofile/RemoteDriving-v0
  amidar: AmidarNoFrameskip-v4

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
  ppo_car: &arm # Appendix F. For the arm, what is assumed is User-in-the-Box's, or else SB3's default
    type: ppo
    network: visuomotor
    steps: 200M # assumed
    checkpoints: {count: 201} # assumed
    n_envs: 20
    batch_size: 1000
    learning_rate: 5.0e-5
    schedule: constant
    decay: {remaining: 0.9, to: 1.0e-7}
    n_steps: 4000 # assumed
    target_kl: 1 # assumed
    n_epochs: 10 # assumed
    clip_range: 0.2 # assumed
    gamma: 0.99 # assumed
    ent_coef: 0 # assumed
  ppo_choice:
    <<: *arm
    steps: 50M
    n_envs: 10 # assumed
    batch_size: 500 # assumed
    decay: {remaining: 0.8, to: 1.0e-7} # assumed
  a2c_baselines: # Atrey et al. 2020, Table 4. RMSprop's epsilon (1e-5) and decay (0.99) are hprofile's own too
    type: a2c
    steps: 40M # Table 4's "iterations", assumed to be environment steps
    checkpoints: {count: 41} # assumed
    learning_rate: 7.0e-4
    schedule: linear
    vf_coef: 0.5
    ent_coef: 0.01 # Table 4's "policy function coefficient"
    gamma: 0.99
    max_grad_norm: 0.5
    optimizer: rmsprop
    n_envs: 16 # assumed
    n_steps: 5 # assumed

methods:
  lrp: {q: 0.9, first_layer: wsquare}
  lrp_zplus: {type: lrp, first_layer: zplus} # not in the paper: see docs/reference/saliency.md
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
    dataset: &dataset {algorithm: a2c, seeds: 10, samples: 50, span: 1000, strict: true, unique: true}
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
    reliance: true # not in either paper

  atari_maps:
    description: Appendix L.1 (Table 4).
    environments: pong
    algorithms: a2c # assumed
    seeds: 1
    methods: [lrp, gradient, smoothgrad, perturbation]
    dataset: *dataset
    checks: maps

  breakout_datasets:
    description: Appendix C (Fig. 6).
    environments: breakout
    algorithms: [a2c, ppo, dqn, qrdqn]
    seeds: 10 # assumed
    methods: [lrp, lrp_online]
    dataset: *dataset
    checks: datasets

  pong:
    description: >-
      Section 4.2 (Fig. 3), with Fig. 12 and the top of Fig. 15. The paper has 10 of the 50 agents in its trajectories,
      and 20 in the dual-ball test; here all take part.
    environments: [baseline, distractor, dual]
    algorithms: a2c
    seeds: 50
    methods: [lrp, lrp_zplus]
    dataset: {algorithm: a2c, seeds: 10, samples: 50, span: 1000, strict: true, unique: true}
    comparisons:
      reward: {test: anosim, by: environment, groups: [distractor, dual], permutations: 99}
    primary: {comparison: reward, method: lrp}
    ball_test: {trials: 100}
    checks: [order, baselines, background]

  pong_colours:
    description: Appendix J.1 (the bottom of Fig. 15). The balls exchange their colours throughout training.
    environments: [baseline_swapped, distractor_swapped, dual_swapped]
    algorithms: a2c
    seeds: 20
    methods: [lrp, lrp_zplus]
    dataset: {algorithm: a2c, seeds: 10, samples: 50, span: 1000, strict: true, unique: true}
    comparisons:
      reward: {test: anosim, by: environment, groups: [distractor_swapped, dual_swapped], permutations: 99}
    primary: {comparison: reward, method: lrp} # assumed
    ball_test: {trials: 100}

  pong_methods:
    description: Appendices L.1 and L.3 (Fig. 18 and 22), and Appendix D (Fig. 8).
    environments: [baseline, distractor, dual]
    algorithms: a2c
    seeds: 50
    methods: [lrp, gradient, smoothgrad, perturbation]
    dataset: {algorithm: a2c, seeds: 10, samples: 50, span: 1000, strict: true, unique: true}
    checks: [background, agreement, maps, sensitivity]
    reliance: {seeds: 10} # not in either paper

  car:
    description: Section 4.3 and Appendix K.1 (Fig. 4a, 4c, 11b and 16a).
    environments: car
    algorithms: ppo_car
    seeds: 10 # as in the caption of Fig. 4. The text has three
    methods: [lrp, gradient]
    dataset: {algorithm: ppo_car, seeds: 10, samples: 50, span: 1000, strict: true, unique: true}
    checks: sensitivity

  buttons:
    description: Section 4.3 and Appendices K and L.4 (Fig. 4b, 4d to 4g, 11a, 16b, 17 and 23).
    environments: [static, moving]
    algorithms: ppo_choice
    seeds: 10
    methods: [lrp, gradient]
    dataset: {algorithm: ppo_choice, seeds: 10, samples: 50, span: 1000, strict: true, unique: true}
    comparisons:
      buttons: {test: ttest, by: environment, object: buttons}
    primary: {comparison: buttons, method: lrp}
    checks: sensitivity
    reliance: true # not in either paper

  counterfactuals:
    description: Atrey et al. 2020, section 5 and Appendix E (Fig. 1, 3, 4 and 5, and Table 3).
    environments: [breakout, amidar]
    algorithms: a2c_baselines
    seeds: 1 # the paper has one agent a game
    dataset: {algorithm: a2c_baselines, seeds: 1, samples: 50, span: 1000, strict: true, unique: true}
    hypotheses:
      tunnel:
        environments: breakout
        concepts: bricks
        representation: identify a partially complete tunnel
        behavior: maneuvering the paddle to hit the ball toward that region
        region: {type: tunnel, depth: 4} # assumed
        interventions:
          shifted: {type: shift_bricks}
          all_shifted: {type: shift_bricks, ball_and_paddle: true}
          reflected: {type: reflect_bricks}
          all_reflected: {type: reflect_bricks, ball_and_paddle: true}
        prediction: unchanged
        smallest_effect: 0.25 # assumed
        episodes: 50 # assumed: the paper shows single frames
        moments: 5 # assumed
        max_steps: 1000 # assumed
      score:
        environments: amidar
        concepts: score
        representation: use score as a guide to traverse the board
        behavior: successfully following similar paths in games
        region: score_field
        interventions: [intermittent_reset, random_varying, fixed, decremented]
        measure: reward
        prediction: decreases
        smallest_effect: 0.1 # assumed
        episodes: 50
        moments: start
        steps: 1000
      enemy_distance:
        environments: amidar
        concepts: enemy
        representation: identify enemies close to it
        behavior: successful avoidance of enemy collision
        region: enemies
        interventions: # from 8 tiles closer to 4 farther, as in the paper's code; steps of 2 are assumed
          closer: {type: move_enemy, doses: [-8, -6, -4, -2]}
          farther: {type: move_enemy, doses: [2, 4], prediction: decreases}
        prediction: increases
        smallest_effect: 0.1 # assumed
        episodes: 50 # assumed: the paper has one, which gives no interval
        moments: 20 # assumed
        max_steps: 1000
        observe: true
