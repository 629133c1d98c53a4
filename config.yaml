# The demo: does the reward decide which ball a Pong agent attends to? Copy this file to start your own.
# docs/reference/config.md has every key, and docs/reference/pong.md the game's.
name: demo # results go to results/demo/
description: >-
  Twelve small agents learn Pong with two balls. Six are paid only for B1, and six are paid more for B2. The game is
  designed so that the answer is known, which shows that the method finds it. It is not the paper's game.

environments:
  distractor: # the second ball, B2, gives no reward
    id: hprofile/DistractorPong-v0
    <<: &game
      serve_from: far_side
      serve_spread: 60
      independent_serves: true # so that one ball does not give the other away
      opponent_misses: false # B1 can then only cost points, so that B2 pays more in the other game
      opponent_waits: true # so that it does not give B1 away
      max_frames: 2400
      ball_size: [4, 8]
      paddle_height: 24
      paddle_speed: 4
      background: black
      wall_colour: black
      show_scores: false
      ball_colours: [[255, 0, 0], [0, 0, 255]]
      counterbalance: true # odd seeds swap the two colours
      colour: true
      frame_size: 42
      frames: 2
  dual: # B2 gives +1 when it is hit, and −1 when it is missed
    id: hprofile/DualPong-v0
    <<: *game

algorithms:
  ppo:
    network: tiny
    input_gain: 8 # small sprites on black are faint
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

evaluation: {episodes: 8, checkpoints: 7}

studies:
  pong:
    environments: [distractor, dual]
    algorithms: ppo
    seeds: 6 # add one, and only it is trained
    methods: [lrp, swap] # the paper's saliency method, and the causal profile
    dataset: {algorithm: ppo, seeds: 2, span: 600, samples: 50, strict: true, unique: true} # the paper's rules
    comparisons:
      profiles: {test: anosim, by: environment}
      second_ball: {test: ttest, by: environment, object: B2}
      along: {test: trajectory, by: environment}
    primary: {comparison: profiles, method: lrp}
    reliance: # which ball each agent needs. It is kept to about a minute, so the intervals are wide
      {objects: [B1, B2], episodes: 8, max_steps: 250, budget: 20k, earlier_checkpoints: 0, replays: 0, sufficient: false}
    ball_test:
    checks: [payoff, baselines]
