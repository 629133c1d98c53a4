# For statistics, figures and the report. No torch.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - imageio-ffmpeg==0.8.1
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - netCDF4==1.7.6
      - numpy==2.4.6
      - pandas==3.1.2
      - pillow==13.0.0
      - plotly==7.3.0
      - pydantic==2.14.4
      - PyYAML==6.0.5
      - scikit-bio==0.7.4
      - scipy==1.17.1
      - seaborn==0.13.2
      - statsmodels==0.15.0
      - xarray==2026.9.0
