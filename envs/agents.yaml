# For the rules that run a network or a game.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - ale-py==0.12.1
      - charset-normalizer==3.5.3
      - filelock==4.7.0
      - gymnasium==1.4.0
      - lazy-loader==0.6
      - netCDF4==1.7.6
      - numpy==2.4.6
      - opencv-python-headless==5.1.0.95
      - pandas==3.1.2
      - pydantic==2.14.4
      - pygame==2.6.1
      - safetensors==0.8.0
      - SALib==1.6.0
      - sb3-contrib==2.9.2
      - scipy==1.17.1
      - stable-baselines3==2.9.2
      - torch==2.14.1
      - torchvision==0.29.1
      - xarray==2026.9.0
      - zennit==0.5.1
