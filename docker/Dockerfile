# From the repository's root:
#   docker build -f docker/Dockerfile -t halfstep .
#   docker build -f docker/Dockerfile -t halfstep:cuda12 --build-arg CUDA=12.6.3 .
#   docker build -f docker/Dockerfile -t halfstep:cpu --build-arg BUILD_IMAGE=ubuntu:24.04 --build-arg RUN_IMAGE=ubuntu:24.04 .
# Both bases must be of one Debian or Ubuntu release. The build has CUDA if BUILD_IMAGE has nvcc.
ARG CUDA=13.0.1
ARG BUILD_IMAGE=nvidia/cuda:${CUDA}-devel-ubuntu24.04
ARG RUN_IMAGE=nvidia/cuda:${CUDA}-runtime-ubuntu24.04

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
# The dependencies have a layer of their own, which a change to the source leaves in the cache.
COPY launch/setup.sh launch/requirements.txt launch/
RUN launch/setup.sh
COPY . .
ARG CMAKE_ARGS=
RUN CMAKE_ARGS="-DHALFSTEP_TESTS=OFF -DHALFSTEP_REQUIRE_NCCL=ON ${CMAKE_ARGS}" launch/build.sh \
    && cmake --install build --prefix /opt/halfstep --component program --strip

FROM ${RUN_IMAGE}
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends openmpi-bin libgomp1 '?name(^libfmt[0-9]+$)' \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 halfstep \
    && install -d -o halfstep /data
COPY --from=build /opt/halfstep /opt/halfstep
ENV PATH=/opt/halfstep/bin:${PATH}
USER halfstep
WORKDIR /data
ENTRYPOINT ["halfstep"]
CMD ["--help"]
