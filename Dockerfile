FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY query query
COPY config config
# Such as [semantic].
ARG EXTRAS=""
RUN python -m venv --without-pip /opt/vitrine \
    && pip --python /opt/vitrine install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home vitrine
COPY --from=build /opt/vitrine /opt/vitrine
ENV PATH=/opt/vitrine/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/vitrine
EXPOSE 8000
ENTRYPOINT ["vitrine"]
CMD ["serve", "--host", "0.0.0.0"]
