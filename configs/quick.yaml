# A smoke run of every study: snakemake --cores all --configfile configs/quick.yaml
name: quick
description: >-
  A smoke run. Each agent trains for a few seconds, which changes its weights and teaches it nothing, and
  episodes are truncated early. It shows that every part works. None of its numbers is a finding.

environments:
  breakout: BreakoutNoFrameskip-v4
  pong: PongNoFrameskip-v4
  space_invaders: SpaceInvadersNoFrameskip-v4
  ms_pacman: MsPacmanNoFrameskip-v4
  distractor: hprofile/DistractorPong-v0
  dual: hprofile/DualPong-v0
  baseline: hprofile/BaselinePong-v0
  dual_swapped: {id: hprofile/DualPong-v0, swap_colours: true}
  static: hprofile/ChoiceReaction-v0
  moving: {id: hprofile/ChoiceReaction-v0, moving: true}
  car: hprofile/RemoteDriving-v0
  amidar: AmidarNoFrameskip-v4

algorithms:
  a2c: {network: small, steps: 640, checkpoints: {count: 3}, n_envs: 4}
  ppo: {network: small, steps: 640, checkpoints: {count: 3}, n_envs: 2, n_steps: 32, batch_size: 32}
  dqn: &dqn {network: small, steps: 640, checkpoints: {count: 3}, learning_starts: 100, target_update_interval: 100}
  qrdqn: *dqn
  a2c_nature: {type: a2c, steps: 1280, checkpoints: {count: 4, spacing: geometric, first: 80}, n_envs: 8}
  ppo_arm:
    type: ppo
    network: visuomotor
    steps: 128
    checkpoints: {count: 3}
    n_envs: 2
    n_steps: 32
    batch_size: 32
    n_epochs: 2
    schedule: constant
    decay: {remaining: 0.8}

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
    dataset: {algorithm: a2c, seeds: 2, samples: 50, span: 1000, strict: true, unique: true}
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
    dataset: {algorithm: a2c_nature, seeds: 2, samples: 20, span: 1000, strict: true, unique: true}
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
    reliance: {seeds: 1, objects: [B1, B2, paddle], checkpoints: 2, budget: 2000, max_steps: 30, replays: 2}

  pong:
    description: Case study II. Does the reward decide which ball an agent attends to, and which it returns?
    environments: [baseline, distractor, dual, dual_swapped]
    algorithms: a2c_nature
    seeds: 2
    dataset: {algorithm: a2c_nature, seeds: 1, samples: 10, span: 1000, strict: true, unique: true}
    comparisons:
      reward: {test: anosim, by: environment, groups: [distractor, dual]}
    primary: reward
    ball_test: {trials: 20}
    checks: order

  arm:
    description: Case study III. Does the arm attend to vision or to proprioception, and more to buttons that move?
    environments: [static, moving, car]
    algorithms: ppo_arm
    seeds: 2
    methods: [lrp, gradient]
    dataset: {algorithm: ppo_arm, seeds: 1, samples: 10, span: 50, strict: true, unique: true}
    comparisons:
      buttons: {test: ttest, by: environment, groups: [static, moving], object: buttons}
    primary: buttons
    reliance: {seeds: 1, objects: [arm, proprioception], budget: 500, max_steps: 10, replays: 1}

  counterfactuals:
    description: The three case studies of Atrey et al. 2020. Any dent counts as a tunnel, and any corridor as the agent's.
    environments: [breakout, amidar]
    algorithms: a2c
    seeds: 1
    dataset: {algorithm: a2c, seeds: 1, samples: 10, span: 1000, strict: true, unique: true}
    hypotheses:
      tunnel:
        environments: breakout
        concepts: bricks
        representation: identify a partially complete tunnel
        behavior: maneuvering the paddle to hit the ball toward that region
        region: {type: tunnel, depth: 1}
        interventions:
          shifted: {type: shift_bricks, doses: [3, 9, 15]}
          all_shifted: {type: shift_bricks, doses: [1, 2, 16, 17], ball_and_paddle: true}
          reflected: {type: reflect_bricks}
          all_reflected: {type: reflect_bricks, ball_and_paddle: true}
        prediction: unchanged
        smallest_effect: 0.25
        episodes: 5
        moments: 1
        max_steps: 150
      score:
        environments: amidar
        concepts: score
        representation: use score as a guide to traverse the board
        behavior: successfully following similar paths in games
        region: score_field
        interventions: [intermittent_reset, random_varying, fixed, decremented]
        measure: reward
        prediction: decreases
        smallest_effect: 0.1
        episodes: 2
        moments: start
        steps: 120
        every: 10
      enemy_distance:
        environments: amidar
        concepts: enemy
        representation: identify enemies close to it
        behavior: successful avoidance of enemy collision
        region: enemies
        interventions:
          closer: {type: move_enemy, doses: [-8, -4], same_row: false}
          farther: {type: move_enemy, doses: [2, 4], same_row: false, prediction: decreases}
        prediction: increases
        smallest_effect: 0.1
        episodes: 2
        moments: 4
        max_steps: 130
        observe: true
        every: 5
