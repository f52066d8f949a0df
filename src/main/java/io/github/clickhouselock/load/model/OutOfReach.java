package io.github.clickhouselock.load.model;

/** A committed load needs a replica that this node cannot reach. The message continues "is in doubt: ". */
public final class OutOfReach extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public OutOfReach(String reason) {
        super(reason);
    }
}
