# An earlier release's code on today's libraries, which saves installing them a second time.
ARG BASE
FROM localhost/plasticity-base:test AS code
COPY operator/plasticity /code/plasticity
COPY analysis/plasticity_analysis /code/plasticity_analysis
RUN python3 -m compileall -q /code

FROM ${BASE}
USER 0
RUN rm -r /opt/venv/lib/python3.11/site-packages/plasticity /opt/venv/lib/python3.11/site-packages/plasticity_analysis \
 && mkdir /opt/numba-cache
ENV NUMBA_CACHE_DIR=/tmp/numba-cache
COPY --from=code /code /opt/venv/lib/python3.11/site-packages
USER 10001:10001
