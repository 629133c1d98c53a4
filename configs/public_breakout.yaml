# A short study of one public, well-trained Breakout agent. public_agents.yaml has the whole study, with five.
#   snakemake --cores all --configfile configs/public_breakout.yaml
# The agent is by Preferred Networks (MIT licence). First copy examples/a3c_breakout/parameters/model.npz from
# chainer/chainerrl-visualizer, commit 5c366f7, to data/breakout-a3c/model.npz.
name: public_breakout
description: An A3C agent by Preferred Networks, from chainer/chainerrl-visualizer (MIT licence).

environments:
  breakout: BreakoutNoFrameskip-v4

imported:
  a3c:
    checkpoints: data/breakout-a3c/model.npz
    loader: benchmarks/public_agent.py:load
    step: 1 # its length of training is not published; any step but 0 says that it is trained

methods:
  lrp_zplus: {type: lrp, first_layer: zplus}

evaluation: {episodes: 5, max_steps: 3000}

studies:
  breakout:
    environments: breakout
    algorithms: a3c
    dataset: {samples: 50, span: 1000, strict: true, unique: true} # the trajectory paper's rules
    hypotheses:
      tunnel: # Atrey et al. 2020, case study 1
        concepts: bricks
        representation: identify a partially complete tunnel
        behavior: maneuvering the paddle to hit the ball toward that region
        region: {type: tunnel, depth: 4}
        interventions:
          shifted: {type: shift_bricks}
          all_shifted: {type: shift_bricks, ball_and_paddle: true}
          reflected: {type: reflect_bricks}
          all_reflected: {type: reflect_bricks, ball_and_paddle: true}
        measure: saliency
        prediction: unchanged
        smallest_effect: 0.25
        episodes: 20
        moments: 2
        max_steps: 1000
        seed: 0

  reliance:
    environments: breakout
    algorithms: a3c
    methods: [lrp, lrp_zplus, gradient, perturbation, object, jacobian]
    scores: false
    dataset: {span: 600, samples: 50, strict: true, unique: true} # the paper's rules, on 600 steps
    reliance: true
