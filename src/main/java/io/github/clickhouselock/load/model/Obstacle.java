package io.github.clickhouselock.load.model;

/** What keeps a committed load from being finished until an operator acts. The message continues "is in doubt: ". */
public final class Obstacle extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Obstacle(String reason) {
        super(reason);
    }
}
