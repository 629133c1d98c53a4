# The paper's own recipe and picture, in a game where B2 pays. docs/findings.md has its result.
name: paper_recipe
description: >-
  One agent, trained with the paper's A2C and Nature CNN on grey 84×84 frames in Atari Pong's colours. Only the rules
  are those of the demo's game, in which B2 is the ball that pays.

environments:
  dual:
    id: hprofile/DualPong-v0
    serve_from: far_side
    serve_spread: 60
    independent_serves: true
    opponent_misses: false
    opponent_waits: true
    max_frames: 2400
    ball_size: [4, 8]
    paddle_height: 24
    paddle_speed: 4

algorithms:
  a2c: {steps: 5M, checkpoints: {count: 51}}

methods:
  lrp_zplus: {type: lrp, first_layer: zplus}

evaluation: {episodes: 10, checkpoints: 11}

studies:
  pong:
    environments: dual
    algorithms: a2c
    seeds: 1
    methods: [lrp, swap, lrp_zplus]
    dataset: {algorithm: a2c, seeds: 1, samples: 50, span: 1000, strict: true, unique: true}
    ball_test:
    checks: payoff
