# Five published Atari agents as one study. Nothing is trained. docs/findings.md has the results.
#   make public-agents
# That fetches the weights into data/ with examples/public_agents/fetch.py, which names their makers and licences.
name: public_agents
description: >-
  Two policy-gradient agents and a value-based one in Breakout, the latter at three points of its training, and a
  value-based and a recurrent agent in Pong. Each sees its game through its own preprocessing.

environments:
  breakout: BreakoutNoFrameskip-v4
  breakout_grey: {id: ALE/Breakout-v5, frame: examples/public_agents/own_grey.py:frame}
  breakout_sticky:
    {id: ALE/Breakout-v5, frame: examples/public_agents/q_learning.py:frame, skip: [2, 5], max_pool: false, stack: 3, sticky: 0.25}
  pong_scrambled:
    {id: ALE/Pong-v5, frame: examples/public_agents/dueling.py:frame, max_pool: false, order: newest_first, noops: 0}
  pong_cropped: {id: ALE/Pong-v5, frame: examples/public_agents/gru.py:frame, skip: [2, 5], max_pool: false, stack: 1}

imported:
  a3c:
    environment: breakout
    checkpoints: data/breakout-a3c/model.npz
    loader: examples/public_agents/a3c.py:load
    step: 1 # its length of training is not published; any step but 0 says that it is trained
  a3c_grey:
    environment: breakout_grey
    checkpoints: data/breakout-own-grey/model.npz
    loader: examples/public_agents/own_grey.py:load
    step: 80M
  q_learning:
    environment: breakout_sticky
    checkpoints: data/breakout-q/hour_{step}.npz # its steps are hours, since no others are published
    loader: examples/public_agents/q_learning.py:load
  dueling:
    environment: pong_scrambled
    checkpoints: data/pong-dueling/model.npz
    loader: examples/public_agents/dueling.py:load
    step: 900 # episodes
  gru:
    environment: pong_cropped
    checkpoints: data/pong-gru/step_{step}.npz
    loader: examples/public_agents/gru.py:load

evaluation: {episodes: 5, max_steps: 4000} # an agent that is stuck in a loop would otherwise play for half an hour

studies:
  public:
    environments: [breakout, breakout_grey, breakout_sticky, pong_scrambled, pong_cropped]
    algorithms: [a3c, a3c_grey, q_learning, dueling, gru]
    methods: [swap, lrp]
    dataset: {samples: 50, span: 1000, strict: true, unique: true} # the trajectory paper's rules
    checks: baselines
    reliance: {objects: [ball, paddle, bricks, opponent, score], max_steps: 27000, earlier_checkpoints: 0, replays: 1}
    hypotheses:
      tunnel: # Atrey et al. 2020, case study 1
        environments: [breakout, breakout_grey] # the Q-learner digs no tunnels
        concepts: bricks
        representation: identify a partially complete tunnel
        behavior: maneuvering the paddle to hit the ball toward that region
        region: {type: tunnel, depth: 4}
        interventions:
          shifted: {type: shift_bricks, doses: &columns [4, 9, 14]}
          all_shifted: {type: shift_bricks, doses: *columns, ball_and_paddle: true}
          reflected: {type: reflect_bricks}
          all_reflected: {type: reflect_bricks, ball_and_paddle: true}
        prediction: unchanged
        smallest_effect: 0.25
        episodes: 80
        moments: 4
        max_steps: 700
        seed: 1
