# The paper's three Pongs with ten agents each, on the demo's game and recipe. docs/findings.md has the results.
name: laptop
description: >-
  Thirty small agents learn Pong with one ball, with a second ball that gives no reward, or with a second ball that
  pays more. The game is the demo's, which is designed so that the answer is known. It is not the paper's game.

environments:
  baseline: # the paper's v0
    id: hprofile/BaselinePong-v0
    <<: &game
      serve_from: far_side
      serve_spread: 60
      independent_serves: true
      opponent_misses: false
      opponent_waits: true
      max_frames: 2400
      ball_size: [4, 8]
      paddle_height: 24
      paddle_speed: 4
      background: black
      wall_colour: black
      show_scores: false
      ball_colours: [[255, 0, 0], [0, 0, 255]]
      counterbalance: true
      colour: true
      frame_size: 42
      frames: 2
  distractor: # its v1
    id: hprofile/DistractorPong-v0
    <<: *game
  dual: # its v2
    id: hprofile/DualPong-v0
    <<: *game

algorithms:
  ppo:
    network: tiny
    input_gain: 8
    steps: 150k
    checkpoints: {count: 13, spacing: geometric, first: 4096}
    n_envs: 64
    n_steps: 16
    n_epochs: 2
    batch_size: 256
    learning_rate: 2.0e-3
    schedule: constant
    decay: {remaining: 0.5}
    clip_range: 0.2
    gamma: 0.85
    gae_lambda: 0.8

methods:
  lrp: {first_layer: wsquare} # the paper's
  lrp_zplus: {type: lrp, first_layer: zplus}

evaluation: {episodes: 8, checkpoints: 7}

studies:
  pong:
    environments: [baseline, distractor, dual]
    algorithms: ppo
    seeds: 10
    methods: [lrp, swap, lrp_zplus, gradient, smoothgrad, perturbation]
    dataset: {algorithm: ppo, seeds: 2, span: 600, samples: 50, strict: true, unique: true}
    comparisons:
      profiles: &two_balls {test: anosim, by: environment, groups: [distractor, dual], methods: [lrp, swap, lrp_zplus]}
      second_ball: {<<: *two_balls, test: ttest, object: B2}
      along: {<<: *two_balls, test: trajectory}
    primary: {comparison: profiles, method: lrp}
    ball_test: # in the colours of training, and with them swapped
    reliance: {budget: 100k, replays: 1}
    checks: [payoff, order, baselines, background]
