def total(prices, coupon=0, shipping=0):
    return sum(prices) - coupon + shipping
