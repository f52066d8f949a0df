/** Internal. Puts a client together from the engine and the stores. It knows no public type. */
@NullMarked
package io.github.clickhouselock.wiring;

import org.jspecify.annotations.NullMarked;
