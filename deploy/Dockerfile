# The build context is bin/image, which "make image" fills.
FROM scratch
COPY quolist quolistctl /bin/
COPY --chown=65532:65532 data /data
USER 65532:65532
ENV PATH=/bin \
    QUOLIST_DATA_DIR=/data \
    QUOLIST_LISTEN=0.0.0.0:6379 \
    QUOLIST_PEER_LISTEN=0.0.0.0:7379 \
    QUOLIST_HTTP_LISTEN=0.0.0.0:8379
VOLUME /data
EXPOSE 6379 7379 7379/udp 8379
ENTRYPOINT ["/bin/quolist"]
CMD ["node"]
