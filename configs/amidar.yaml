# The counterfactual paper's two experiments in Amidar, on one agent of its recipe. docs/findings.md has the results.
name: amidar
description: >-
  One A2C agent with the counterfactual paper's settings, a smaller network and a tenth of its training. Its score
  is rewritten, and its enemies are moved.

environments:
  amidar: AmidarNoFrameskip-v4

algorithms:
  a2c: # Atrey et al. 2020, Table 4
    network: small
    steps: 4M
    checkpoints: {count: 17}
    learning_rate: 7.0e-4
    schedule: constant # the paper's falls linearly over 40M steps, and so by only a tenth in these
    vf_coef: 0.5
    n_envs: 16

evaluation: {episodes: 10, checkpoints: 4}

studies:
  counterfactuals:
    environments: amidar
    algorithms: a2c
    seeds: 1
    methods: [lrp, swap]
    dataset: {algorithm: a2c, seeds: 1, samples: 50, span: 1000, strict: true, unique: true}
    hypotheses:
      score:
        concepts: score
        representation: use score as a guide to traverse the board
        behavior: successfully following similar paths in games
        region: score_field
        interventions: [intermittent_reset, random_varying, fixed, decremented]
        saliency: &methods [object, perturbation_actor, jacobian]
        measure: reward
        prediction: decreases
        smallest_effect: 0.1
        episodes: 50
        moments: start
        steps: 1000
        every: 25
      enemy_distance:
        concepts: enemy
        representation: identify enemies close to it
        behavior: successful avoidance of enemy collision
        region: enemies
        interventions:
          closer: {type: move_enemy, doses: [-8, -6, -4, -2]}
          farther: {type: move_enemy, doses: [2, 4], prediction: decreases}
        saliency: *methods
        prediction: increases
        smallest_effect: 0.1
        episodes: 50
        moments: 8
        max_steps: 1000
        every: 25
        observe: true
