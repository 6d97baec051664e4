# conda env create -f environment.yml && conda activate mil-book
# While this environment is active, the Makefile uses it in place of .venv.
name: mil-book
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  # the package
  - beautifulsoup4>=4.13.3
  - click>=8.2
  - cloudpickle>=3.0
  - jinja2>=3.1.2
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2.2
  - pillow>=10
  - platformdirs>=4
  - pooch>=1.8.2
  - psutil>=5.9.4
  - requests>=2.32.4
  - scikit-learn>=1.6
  - scipy>=1.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  # the book
  - ipykernel
  - jupyter-book>=1.0.4,<2
  - nbconvert
  - nbval>=0.11
  - papermill>=2.7
  # pip adds the package itself and the rest of its extras
  - pip:
      - -e .[book,io,dask,dev]
