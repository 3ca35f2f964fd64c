# Add to .gitlab-ci.yml, with natadv.toml at the top of the repository.
# Set the CI variable NATADV_SOURCE to where pip finds natadv, such as git+https://...@TAG.
natadv:
  image: python:3.14
  script:
    - pip install "${NATADV_SOURCE:?}"
    - natadv check signs/ --config natadv.toml --junit natadv.xml --html natadv.html > natadv.json
  artifacts:
    when: always
    paths: [natadv.html, natadv.json]
    reports:
      junit: natadv.xml
